package sandbox

import (
	"net/netip"
	"sync/atomic"
)

// Watch reports which sockets a program and all its descendants use, and where they try to write. Each system call
// waits until the matching function has returned, and then goes on unchanged. It works only on Linux.
type Watch struct {
	// Bind and Connect get IP addresses, for TCP and UDP alike. Either may be nil.
	Bind, Connect func(netip.AddrPort)
	// ConnectFile gets the path of an existing Unix socket. It is called only if Connect is set too.
	ConnectFile func(path string)
	// RefusedWrite gets a folder of Policy.ReadOnly, and a path in it that the program tries to write, make or remove.
	RefusedWrite func(folder, path string)

	keeper atomic.Int64
	// rules and readOnly, which is Policy.ReadOnly without links, decide which writes are refused.
	rules    rules
	readOnly []string
}

// Heard reports whether the last program could be watched. That is not possible on macOS, inside another such
// watch, or for a user other than root when there is no sandbox.
func (w *Watch) Heard() bool { return w.keeper.Load() != 0 }

// Listener is a TCP socket on this machine that takes connections.
type Listener struct {
	Address netip.AddrPort
	// inode distinguishes the socket from a later one at the same address.
	inode string
}

// Answers reports whether a client that is meant for address may reach l. Most clients are given the name
// localhost, so its IPv4 and IPv6 addresses count as the same.
func (l Listener) Answers(address netip.AddrPort) bool {
	own := l.Address.Addr()
	other := address.Addr()
	isLocalhost := func(a netip.Addr) bool {
		return a == netip.IPv6Loopback() || a == netip.AddrFrom4([4]byte{127, 0, 0, 1})
	}
	return l.Address.Port() == address.Port() &&
		(own == other || own.IsUnspecified() || other.IsUnspecified() || isLocalhost(own) && isLocalhost(other))
}
