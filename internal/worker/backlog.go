package worker

// backlogSize bounds the writes that wait, each of which may hold a large output.
const backlogSize = 16

// backlog carries out a run's small writes in order, while the run waits for a server or a process.
type backlog struct {
	writes chan func()
	closed chan struct{}
}

func newBacklog() *backlog {
	b := &backlog{writes: make(chan func(), backlogSize), closed: make(chan struct{})}
	go func() {
		for {
			select {
			case write := <-b.writes:
				write()
			case <-b.closed:
				return
			}
		}
	}()
	return b
}

// add drops a write that comes after close.
func (b *backlog) add(write func()) {
	select {
	case b.writes <- write:
	case <-b.closed:
	}
}

// wait returns once all that was added is written.
func (b *backlog) wait() {
	reached := make(chan struct{})
	b.add(func() { close(reached) })
	select {
	case <-reached:
	case <-b.closed:
	}
}

func (b *backlog) close() {
	b.wait()
	close(b.closed)
}
