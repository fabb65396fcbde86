package runner

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/proctor-qa/proctor/coder/sandbox"
	"github.com/proctor-qa/proctor/internal/lazy"
	"github.com/proctor-qa/proctor/internal/variable"
)

const portsInterval = 500 * time.Millisecond

// servicePorts is who holds the ports that a service serves on, or tried to.
type servicePorts struct {
	// earlier are the run's services that were started before it, and older what else was listening by then.
	earlier []*service
	older   []sandbox.Listener

	mu sync.Mutex
	// own maps each port that it opened, or had a container open, to whether it has been seen to listen.
	own map[uint16]bool
	// rivals are the strangers that held a port when it asked for it.
	rivals []sandbox.Listener
}

func newServicePorts(earlier []*service) *servicePorts {
	p := &servicePorts{earlier: earlier, own: map[uint16]bool{}}
	p.older = slices.DeleteFunc(sandbox.Listeners(), func(l sandbox.Listener) bool { return p.isEarlierServices(l.Address.Port()) })
	return p
}

func (p *servicePorts) isEarlierServices(port uint16) bool {
	return slices.ContainsFunc(p.earlier, func(svc *service) bool {
		svc.ports.mu.Lock()
		defer svc.ports.mu.Unlock()
		_, owned := svc.ports.own[port]
		return owned
	})
}

// bind is called just before the service binds an address. What listens there the first time is not the service.
func (p *servicePorts) bind(address netip.AddrPort) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if _, again := p.own[address.Port()]; again || address.Port() == 0 || p.isEarlierServices(address.Port()) {
		return
	}
	rivals := slices.DeleteFunc(sandbox.Listeners(), func(l sandbox.Listener) bool { return !l.Answers(address) })
	if len(rivals) == 0 {
		p.own[address.Port()] = false
	}
	for _, rival := range rivals {
		if !slices.Contains(p.rivals, rival) {
			p.rivals = append(p.rivals, rival)
		}
	}
}

// claim takes as the service's own the new listeners that answered its ready command, whoever holds them.
// Ports that have closed by then were part of its start.
func (p *servicePorts) claim(asked []netip.AddrPort) {
	_, closed := p.look(func(port uint16) bool {
		return slices.ContainsFunc(asked, func(a netip.AddrPort) bool { return a.Port() == port && isLocal(a) })
	})
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, port := range closed {
		p.own[port] = false
	}
}

// look notes which of the service's ports listen, claiming new listeners on the given ones. It returns those that do, and those that no longer do.
func (p *servicePorts) look(claimed func(uint16) bool) (open, closed []uint16) {
	listeners := sandbox.Listeners()
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, l := range listeners {
		port := l.Address.Port()
		if slices.Contains(p.older, l) || slices.Contains(p.rivals, l) || p.isEarlierServices(port) {
			continue
		}
		if _, owned := p.own[port]; owned || claimed(port) {
			p.own[port], open = true, append(open, port)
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

// follow looks from time to time, so that a port which opens and closes between two steps is missed less easily.
func (p *servicePorts) follow(life context.Context) {
	for pause(life, portsInterval) {
		p.look(noPort)
	}
}

// portTaken says that a stranger holds a port which the service asked for.
type portTaken struct{ rival sandbox.Listener }

func (t portTaken) Error() string {
	return fmt.Sprintf("it asked for port %d, which %s holds; stop that program, or use another port", t.rival.Address.Port(), t.rival.Holder())
}

// taken finds a rival that is still there, on a port that matters.
func (p *servicePorts) taken(matters func(uint16) bool) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, rival := range p.rivals {
		if matters(rival.Address.Port()) && slices.Contains(sandbox.Listeners(), rival) {
			return portTaken{rival}
		}
	}
	return nil
}

// keptOut finds a rival on any port, if the service has never listened.
func (p *servicePorts) keptOut() error {
	if open, closed := p.look(noPort); len(open)+len(closed) > 0 {
		return nil
	}
	return p.taken(anyPort)
}

// stranger names what answers at one of these addresses and is no service of the run; "" if there is none.
func (p *servicePorts) stranger(asked []netip.AddrPort) string {
	for _, address := range asked {
		if !isLocal(address) {
			return "whatever answers at " + address.String()
		}
		if i := slices.IndexFunc(p.older, func(l sandbox.Listener) bool { return l.Answers(address) }); i >= 0 {
			return fmt.Sprintf("%s, which holds port %d", p.older[i].Holder(), address.Port())
		}
	}
	// A container runtime may forward a port by firewall rules, with no socket.
	if len(asked) > 0 && len(p.earlier) == 0 {
		return "whatever answers at " + asked[len(asked)-1].String()
	}
	return ""
}

func anyPort(uint16) bool { return true }
func noPort(uint16) bool  { return false }

// isNameLookup knows the connections that resolvers make, to ask or to sort addresses.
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

// usedPorts is the ports that a flow names, or that its checks' commands have connected to.
type usedPorts struct{ ports sync.Map }

// A low number is a port only after a colon.
var portNumber = lazy.Regexp(`:(\d{2,5})\b|\b(\d{4,5})\b`)

// name adds the ports in text, and in the variables that it refers to.
func (u *usedPorts) name(text string, env map[string]string) {
	for _, name := range variable.Names(text) {
		text += "\n" + env[name]
	}
	for _, match := range portNumber().FindAllStringSubmatch(text, -1) {
		if port, err := strconv.ParseUint(match[1]+match[2], 10, 16); err == nil {
			u.ports.Store(uint16(port), true)
		}
	}
}

func (u *usedPorts) add(address netip.AddrPort) {
	if !isNameLookup(address) && !u.has(address.Port()) && isLocal(address) {
		u.ports.Store(address.Port(), true)
	}
}

func (u *usedPorts) has(port uint16) bool {
	_, found := u.ports.Load(port)
	return found
}

// pause waits, and reports whether ctx is still alive.
func pause(ctx context.Context, wait time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(wait):
		return true
	}
}
