package runner

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/proctor-qa/proctor/coder/sandbox"
	"github.com/proctor-qa/proctor/internal/wait"
)

const portsInterval = 500 * time.Millisecond

// servicePorts tracks the ports that a service has opened or tried to open, and which other programs hold them.
type servicePorts struct {
	// earlierServices are the run's services that were started before this one.
	earlierServices []*service
	// preexisting are the other programs' sockets that were listening before this service started.
	preexisting []sandbox.Listener

	mu sync.Mutex
	// own maps each port that the service opened, itself or through a container, to whether it was ever seen
	// listening.
	own map[uint16]bool
	// conflicts are the other programs' sockets that held a port when the service tried to bind it.
	conflicts []sandbox.Listener
}

func newServicePorts(earlier []*service) *servicePorts {
	p := &servicePorts{earlierServices: earlier, own: map[uint16]bool{}}
	p.preexisting = slices.DeleteFunc(sandbox.Listeners(), func(l sandbox.Listener) bool {
		return slices.ContainsFunc(earlier, func(svc *service) bool { return svc.ports.holds(l) })
	})
	return p
}

func (p *servicePorts) owns(port uint16) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	_, owned := p.own[port]
	return owned
}

// holds reports whether a socket is the service's. An older one may have the same port at another address.
func (p *servicePorts) holds(l sandbox.Listener) bool {
	return p.owns(l.Address.Port()) && !slices.Contains(p.preexisting, l)
}

func (p *servicePorts) belongsToEarlierService(port uint16) bool {
	return slices.ContainsFunc(p.earlierServices, func(svc *service) bool { return svc.ports.owns(port) })
}

// onBind is called just before the service binds an address. So on the first call for a port, whatever listens
// there is another program. On a later call, only what is older than the service is.
func (p *servicePorts) onBind(address netip.AddrPort) {
	if address.Port() == 0 {
		return
	}
	again := p.owns(address.Port()) || p.belongsToEarlierService(address.Port())
	listeners := slices.DeleteFunc(sandbox.Listeners(), func(l sandbox.Listener) bool {
		return !l.Answers(address) || again && !slices.Contains(p.preexisting, l)
	})
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(listeners) == 0 && !again {
		p.own[address.Port()] = false
	}
	for _, listener := range listeners {
		if !slices.Contains(p.conflicts, listener) {
			p.conflicts = append(p.conflicts, listener)
		}
	}
}

// claimProbed counts the new listeners that answered the ready command as the service's own, whichever process
// holds them. Ports that have already closed again belonged to its start-up, and are not missed later.
func (p *servicePorts) claimProbed(asked []netip.AddrPort) {
	_, closed := p.scan(func(port uint16) bool {
		return slices.ContainsFunc(asked, func(a netip.AddrPort) bool { return a.Port() == port && isLocal(a) })
	})
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, port := range closed {
		p.own[port] = false
	}
}

// scan updates which of the service's ports are listening. New listeners on ports that claimed accepts become the
// service's own. It returns the ports that listen now, and those that once did and no longer do.
func (p *servicePorts) scan(claimed func(uint16) bool) (open, closed []uint16) {
	listeners := sandbox.Listeners()
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, l := range listeners {
		port := l.Address.Port()
		if slices.Contains(p.preexisting, l) || slices.Contains(p.conflicts, l) || p.belongsToEarlierService(port) {
			continue
		}
		if _, owned := p.own[port]; owned || claimed(port) {
			p.own[port] = true
			open = append(open, port)
		}
	}
	for port, listened := range p.own {
		if listened && !slices.Contains(open, port) {
			closed = append(closed, port)
		}
	}
	slices.Sort(closed)
	return open, closed
}

// poll scans at intervals, so that a port that opens and closes between two steps is less easily missed.
func (p *servicePorts) poll(ctx context.Context) {
	for wait.For(ctx, portsInterval) == nil {
		p.scan(noPort)
	}
}

// portConflictError says that another program holds a port that the service tried to bind.
type portConflictError struct{ listener sandbox.Listener }

func (t portConflictError) Error() string {
	return fmt.Sprintf("it asked for port %d, which %s holds; stop that program, or use another port",
		t.listener.Address.Port(), t.listener.Holder())
}

// conflict returns an error if another program still holds a port that matters and that the service tried to bind.
func (p *servicePorts) conflict(matters func(uint16) bool) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, listener := range p.conflicts {
		if matters(listener.Address.Port()) && slices.Contains(sandbox.Listeners(), listener) {
			return portConflictError{listener}
		}
	}
	return nil
}

// conflictIfNeverListened is conflict for any port, but only for a service that has never listened.
func (p *servicePorts) conflictIfNeverListened() error {
	if open, closed := p.scan(noPort); len(open)+len(closed) > 0 {
		return nil
	}
	return p.conflict(anyPort)
}

// describeOtherServer names a server at one of these addresses that is not a service of the run. It returns "" if
// there is none.
func (p *servicePorts) describeOtherServer(asked []netip.AddrPort) string {
	for _, address := range asked {
		if !isLocal(address) {
			return "whatever answers at " + address.String()
		}
		if i := slices.IndexFunc(p.preexisting, func(l sandbox.Listener) bool { return l.Answers(address) }); i >= 0 {
			return fmt.Sprintf("%s, which holds port %d", p.preexisting[i].Holder(), address.Port())
		}
	}
	// A container runtime may forward a port by firewall rules, with no socket.
	if len(asked) > 0 && len(p.earlierServices) == 0 {
		return "whatever answers at " + asked[len(asked)-1].String()
	}
	return ""
}

func anyPort(uint16) bool { return true }
func noPort(uint16) bool  { return false }

// isNameLookup recognises the connections that DNS resolvers make, to send a query or to sort addresses.
func isNameLookup(address netip.AddrPort) bool { return address.Port() == 0 || address.Port() == 53 }

func isLocal(address netip.AddrPort) bool {
	if address.Addr().IsLoopback() || address.Addr().IsUnspecified() {
		return true
	}
	own, _ := net.InterfaceAddrs()
	return slices.ContainsFunc(own, func(a net.Addr) bool {
		prefix, err := netip.ParsePrefix(a.String())
		return err == nil && prefix.Addr() == address.Addr()
	})
}
