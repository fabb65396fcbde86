package site

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// paceCollector lets the heap grow to smallHeap, and beyond that keeps it close to
// what is live. Go's one ratio would cost a small crawl CPU time or a large one
// memory. The process ends with the run, so nothing is put back.
func paceCollector() {
	const smallHeap, leastPercent = 14 << 20, 35
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	// The runtime counts a heap of less than 4 MiB as that much.
	percent := 100*smallHeap/int(max(live[0].Value.Uint64(), 4<<20)) - 100
	debug.SetGCPercent(max(percent, leastPercent))
	// The next collection finds this garbage, and so calls again.
	runtime.AddCleanup(new([64]byte), func(struct{}) { paceCollector() }, struct{}{})
}
