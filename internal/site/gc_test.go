package site

import "testing"

func TestALargerHeapGetsASmallerShareOfGarbage(t *testing.T) {
	for liveMiB, want := range map[int]int{0: 250, 7: 100, 50: 35, 200: 16, 2000: 10} {
		if got := gcPercent(liveMiB<<20, crawlHeap); got != want {
			t.Errorf("with %d MiB live it is %d%%, want %d%%", liveMiB, got, want)
		}
	}
}
