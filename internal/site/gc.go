package site

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// tuneGC lets the heap grow to smallHeap, and beyond that keeps it close to the live data. One fixed GC percentage
// would waste CPU time on a small crawl or memory on a large one. The process ends with the run, so the setting is
// never restored.
func tuneGC() {
	const smallHeap, minPercent = 14 << 20, 35
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	// The runtime counts a heap of less than 4 MiB as that much.
	percent := 100*smallHeap/int(max(live[0].Value.Uint64(), 4<<20)) - 100
	debug.SetGCPercent(max(percent, minPercent))
	// The next collection frees this object, which calls tuneGC again.
	runtime.AddCleanup(new([64]byte), func(struct{}) { tuneGC() }, struct{}{})
}
