package runner

import (
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/proctor-qa/proctor/coder/sandbox"
	"github.com/proctor-qa/proctor/flow"
	"github.com/proctor-qa/proctor/internal/lazy"
	"github.com/proctor-qa/proctor/internal/variable"
	"github.com/proctor-qa/proctor/store"
)

// olderServerError says that the flow uses a server that is older than a service, and not the service.
type olderServerError struct {
	older sandbox.Listener
	// own is where the service listens.
	own []sandbox.Listener
}

func (e olderServerError) Error() string {
	where := "listens on no port"
	if len(e.own) > 0 {
		where = "listens on " + e.own[0].Address.String()
	}
	return fmt.Sprintf("the flow uses %s, which %s held before the service started, and the service %s; "+
		"stop that program, or if the flow is meant to use it, give the service a `ready` that asks the service "+
		"(for a worker with no port, any command that shows that it is up)", e.older.Address, e.older.Holder(), where)
}

// checkReached returns an error if an older server may have answered in the service's place, and no ready command
// says otherwise.
func (s *stepEnv) checkReached(svc *service) error {
	if svc.answeredReady() {
		return nil
	}
	used := s.usedPorts.stepAddresses()
	var own []sandbox.Listener
	reachesAnother := false
	for _, l := range sandbox.Listeners() {
		switch {
		case slices.Contains(svc.ports.preexisting, l):
		case svc.ports.holds(l):
			own = append(own, l)
		case !used.reach(l):
		case slices.ContainsFunc(s.allServices(), func(other *service) bool { return other.ports.holds(l) }):
			reachesAnother = true
		default:
			// A new socket that no service bound may be that of a container that this one started.
			own = append(own, l)
		}
	}
	if slices.ContainsFunc(own, used.reach) {
		return nil
	}
	if len(own) == 0 {
		used = append(used, mentionedAddresses(withValues(svc.Run, s.project.Env))...)
	}
	// A service that listens may be there for another service, or for the suite's other flows.
	servesOthers := len(own) > 0 && (reachesAnother || !slices.Contains(s.services, svc))
	for _, older := range svc.ports.preexisting {
		if used.reach(older) && (svc.ports.owns(older.Address.Port()) || svc.Ready == "" && !servesOthers) {
			return svc.log.withLastOutput(olderServerError{older, own})
		}
	}
	return nil
}

// addresses are places on this machine that a flow uses. Where only the port is known, the IP address is unspecified.
type addresses []netip.AddrPort

// reach reports whether one of the addresses leads to l. A bare port counts only if no address has that port.
func (all addresses) reach(l sandbox.Listener) bool {
	exact := slices.DeleteFunc(slices.Clone(all), func(a netip.AddrPort) bool {
		return a.Port() != l.Address.Port() || a.Addr().IsUnspecified()
	})
	if len(exact) > 0 {
		return slices.ContainsFunc(exact, l.Answers)
	}
	return slices.ContainsFunc(all, l.Answers)
}

var (
	// A low number is a port only after a colon.
	portNumber = lazy.Regexp(`:(\d{2,5})\b|\b(\d{4,5})\b`)
	// A host's name starts with a letter, so that a time of day is no address.
	hostAndPort = lazy.Regexp(`(?:(\[[\da-fA-F:]+\]|\b\d+(?:\.\d+){3}|\b[a-zA-Z][\w.-]*):(\d{2,5})|\b(\d{4,5}))\b`)

	localhost = netip.AddrFrom4([4]byte{127, 0, 0, 1})
)

// withValues returns text, followed by the values of the variables that it refers to.
func withValues(text string, env map[string]string) string {
	for _, name := range variable.Names(text) {
		text += "\n" + env[name]
	}
	return text
}

func mentionedAddresses(text string) (found addresses) {
	for _, match := range hostAndPort().FindAllStringSubmatch(text, -1) {
		host, err := netip.ParseAddr(strings.Trim(match[1], "[]"))
		if match[1] == "localhost" || host.IsUnspecified() {
			host = localhost
		} else if err != nil {
			host = netip.IPv4Unspecified()
		}
		port, err := strconv.ParseUint(match[2]+match[3], 10, 16)
		address := netip.AddrPortFrom(host, uint16(port))
		if err == nil && isLocal(address) {
			found = append(found, address)
		}
	}
	return found
}

// portSet holds the ports that a flow names, or that its checks have connected to.
type portSet struct {
	ports sync.Map
	// bySteps holds the addresses behind them, except those that only a service's own commands name.
	bySteps sync.Map
}

func (u *portSet) addFlow(f flow.Flow, project store.Project) {
	f.Services = nil
	text := withValues(f.YAML()+"\n"+project.Notes, project.Env)
	u.addMentioned(text)
	for _, address := range mentionedAddresses(text) {
		u.bySteps.Store(address, true)
	}
}

func (u *portSet) addMentioned(text string) {
	for _, match := range portNumber().FindAllStringSubmatch(text, -1) {
		if port, err := strconv.ParseUint(match[1]+match[2], 10, 16); err == nil {
			u.ports.Store(uint16(port), true)
		}
	}
}

func (u *portSet) addConnected(address netip.AddrPort) {
	if address.Addr().IsUnspecified() {
		address = netip.AddrPortFrom(localhost, address.Port())
	}
	_, known := u.bySteps.Load(address)
	if !known && !isNameLookup(address) && isLocal(address) {
		u.ports.Store(address.Port(), true)
		u.bySteps.Store(address, true)
	}
}

func (u *portSet) has(port uint16) bool {
	_, found := u.ports.Load(port)
	return found
}

func (u *portSet) stepAddresses() (all addresses) {
	for key := range u.bySteps.Range {
		if address, ok := key.(netip.AddrPort); ok {
			all = append(all, address)
		}
	}
	return all
}
