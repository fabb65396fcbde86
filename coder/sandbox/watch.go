package sandbox

import (
	"net/netip"
	"sync/atomic"
)

// Watch hears which sockets a program and all its descendants use. Each call waits for
// its function to return, and then goes on unchanged. It works on Linux alone.
type Watch struct {
	// Bind and Connect get IP addresses, for TCP and UDP alike. Either may be nil.
	Bind, Connect func(netip.AddrPort)
	// ConnectFile gets the path of a Unix socket that is there, provided that Connect is set.
	ConnectFile func(path string)

	keeper atomic.Int64
}

// Heard reports whether the kernel let the last program be watched. It does not on macOS, under
// another such watch, or with no sandbox for a user other than root.
func (w *Watch) Heard() bool { return w.keeper.Load() != 0 }

// Listener is a TCP socket on this machine that takes connections.
type Listener struct {
	Address netip.AddrPort
	// inode tells it from a later socket at the same address.
	inode string
}

// Answers reports whether a client that is meant for address may end up at l.
// Most are given the name localhost, which stands for two addresses.
func (l Listener) Answers(address netip.AddrPort) bool {
	own, other := l.Address.Addr(), address.Addr()
	isLocalhost := func(a netip.Addr) bool {
		return a == netip.IPv6Loopback() || a == netip.AddrFrom4([4]byte{127, 0, 0, 1})
	}
	return l.Address.Port() == address.Port() && (own == other || own.IsUnspecified() || other.IsUnspecified() || isLocalhost(own) && isLocalhost(other))
}
