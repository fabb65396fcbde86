package runner

// queue calls functions one after another, in a goroutine of its own.
type queue chan func()

func startQueue() queue {
	// It is short, so that the transcript is never far behind.
	q := make(queue, 4)
	go func() {
		for call := range q {
			call()
		}
	}()
	return q
}

func (q queue) add(call func()) { q <- call }

// wait returns once all that was added has been called.
func (q queue) wait() {
	done := make(chan struct{})
	q.add(func() { close(done) })
	<-done
}

func (q queue) stop() { close(q) }
