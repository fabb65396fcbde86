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
		return p.belongsToEarlierService(l.Address.Port())
	})
	return p
}

func (p *servicePorts) belongsToEarlierService(port uint16) bool {
	return slices.ContainsFunc(p.earlierServices, func(svc *service) bool {
		svc.ports.mu.Lock()
		defer svc.ports.mu.Unlock()
		_, owned := svc.ports.own[port]
		return owned
	})
}

// onBind is called just before the service binds an address. So on the first call for a port, whatever listens
// there is another program.
func (p *servicePorts) onBind(address netip.AddrPort) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if _, again := p.own[address.Port()]; again || address.Port() == 0 || p.belongsToEarlierService(address.Port()) {
		return
	}
	listeners := slices.DeleteFunc(sandbox.Listeners(), func(l sandbox.Listener) bool { return !l.Answers(address) })
	if len(listeners) == 0 {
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

// portSet holds the ports that a flow names, or that its checks' commands have connected to.
type portSet struct{ ports sync.Map }

// A low number is a port only after a colon.
var portNumber = lazy.Regexp(`:(\d{2,5})\b|\b(\d{4,5})\b`)

// addMentioned adds the ports that are written in text, or in the variables that it refers to.
func (u *portSet) addMentioned(text string, env map[string]string) {
	for _, name := range variable.Names(text) {
		text += "\n" + env[name]
	}
	for _, match := range portNumber().FindAllStringSubmatch(text, -1) {
		if port, err := strconv.ParseUint(match[1]+match[2], 10, 16); err == nil {
			u.ports.Store(uint16(port), true)
		}
	}
}

func (u *portSet) addConnected(address netip.AddrPort) {
	if !isNameLookup(address) && !u.has(address.Port()) && isLocal(address) {
		u.ports.Store(address.Port(), true)
	}
}

func (u *portSet) has(port uint16) bool {
	_, found := u.ports.Load(port)
	return found
}
