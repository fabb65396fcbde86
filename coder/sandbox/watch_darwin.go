package sandbox

import "os"

func installWatchFilter(keeperRequest) {}

func (*Watch) listen(*os.File, int) {}

// Working is not known on macOS.
func (*Watch) Working() bool { return false }

// Listeners are not known on macOS.
func Listeners() []Listener { return nil }

// Holder is not known on macOS.
func (Listener) Holder() string { return "another program" }
