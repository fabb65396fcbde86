package site

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// TuneGC is for a process that will read a site check's result, which may hold hundreds of thousands of findings. While
// the heap is small, it is collected as by default.
func TuneGC() { tuneGC(8 << 20) }

// crawlHeap is the size to which a crawl's heap may grow in any case.
const crawlHeap = 14 << 20

// tuneGC lets the heap grow to smallHeap, and beyond that keeps it close to the live data. One fixed GC percentage
// would waste CPU time on a small crawl or memory on a large one. The process ends with the run, so the setting is
// never restored.
func tuneGC(smallHeap int) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(gcPercent(int(live[0].Value.Uint64()), smallHeap))
	// The next collection frees this object, which calls tuneGC again.
	runtime.AddCleanup(new([64]byte), tuneGC, smallHeap)
}

// gcPercent is how much garbage may gather, as a share of the live bytes. The share falls as the heap grows.
func gcPercent(live, smallHeap int) int {
	const usualPercent, minPercent, maxGarbage = 35, 10, 32 << 20
	// The runtime counts a heap of less than 4 MiB as that much.
	live = max(live, 4<<20)
	return max(100*smallHeap/live-100, min(usualPercent, 100*maxGarbage/live), minPercent)
}
