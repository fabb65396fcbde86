package runner

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/proctor-qa/proctor/coder"
	"github.com/proctor-qa/proctor/coder/sandbox"
	"github.com/proctor-qa/proctor/internal/lazy"
	"github.com/proctor-qa/proctor/internal/text"
)

const (
	readyInterval = 200 * time.Millisecond
	// preStartProbeLimit bounds the probe before the start, since the ready command may itself wait for the
	// service.
	preStartProbeLimit = 3 * time.Second
	// containerWait is how long probing goes on for a service that has ended without connecting to anything.
	containerWait = 5 * time.Second
	// slowReadyWait is how long a service may take before the user is told what it is waiting for.
	slowReadyWait = 15 * time.Second
)

// networkCommand guesses from a ready command's text that it connects to a server. The guess is used for Unix
// sockets, and where connections cannot be watched.
var networkCommand = lazy.Regexp(`\b(curl|wget|nc|ncat|pg_isready|redis-cli)\b|https?://|/dev/tcp/`)

// readyProbe is one run of a service's ready command.
type readyProbe struct {
	exit   int
	output string
	// addresses are the IP addresses that the command connected to.
	addresses []netip.AddrPort
	// mayHaveConnected means that it used a Unix socket, or that its connections could not be watched.
	mayHaveConnected bool
}

func (p readyProbe) reachesServer() bool { return len(p.addresses) > 0 || p.mayHaveConnected }

func (p readyProbe) connectedToPort(port uint16) bool {
	return slices.ContainsFunc(p.addresses, func(a netip.AddrPort) bool { return a.Port() == port })
}

func (svc *service) probeReady(ctx context.Context) (readyProbe, error) {
	var mu sync.Mutex
	var probe readyProbe
	place := svc.place
	place.Policy.Watch = &sandbox.Watch{
		Connect: func(address netip.AddrPort) {
			mu.Lock()
			defer mu.Unlock()
			if !isNameLookup(address) && !slices.Contains(probe.addresses, address) {
				probe.addresses = append(probe.addresses, address)
			}
		},
		ConnectFile: func(string) {
			mu.Lock()
			defer mu.Unlock()
			probe.mayHaveConnected = true
		},
	}
	output := text.LimitedBuffer{Limit: maxLogLine}
	exit, err := coder.Shell(ctx, place, svc.Ready, &output)
	mu.Lock()
	defer mu.Unlock()
	probe.exit, probe.output = exit, output.String()
	probe.mayHaveConnected = probe.mayHaveConnected || !place.Policy.Watch.Heard()
	return probe, err
}

// probeBeforeStart runs the ready command before the service starts, and returns an error if another server
// answers. failedFirst means that the command failed, so that a later success is due to the service.
func (svc *service) probeBeforeStart(ctx context.Context) (failedFirst bool, err error) {
	if svc.Ready == "" {
		return false, nil
	}
	ctx, cancel := context.WithTimeout(ctx, preStartProbeLimit)
	defer cancel()
	probe, err := svc.probeReady(ctx)
	if err != nil || probe.exit != 0 {
		// A command that timed out without connecting may only have slept, which shows nothing.
		return err == nil || len(probe.addresses) > 0, nil
	}
	otherServer := svc.ports.describeOtherServer(probe.addresses)
	if otherServer == "" && len(probe.addresses) == 0 &&
		probe.mayHaveConnected && networkCommand().MatchString(svc.Ready) &&
		!slices.ContainsFunc(svc.ports.earlierServices, func(earlier *service) bool { return earlier.Ready == svc.Ready }) {
		otherServer = "whatever answers there"
	}
	if otherServer != "" {
		return false,
			fmt.Errorf(
				"`%s` succeeds before it has started, so the steps would test %s; stop that program, use another address, or remove the service",
				svc.Ready,
				otherServer,
			)
	}
	return false, nil
}

// awaitReady repeats the ready command until it succeeds, the service fails or ctx ends.
func (svc *service) awaitReady(ctx context.Context, failedFirst bool, say func(string)) error {
	var detail string
	slow := time.After(slowReadyWait)
	for svc.Ready != "" {
		probe, err := svc.probeReady(ctx)
		if err != nil {
			return cmp.Or(svc.ports.conflictIfNeverListened(), svc.log.withLastOutput(fmt.Errorf("%w%s", err, detail)))
		}
		if probe.exit == 0 {
			svc.ports.claimProbed(probe.addresses)
			if failedFirst {
				svc.readyProof = &probe
			}
			break
		}
		output := text.Tail(text.Line(svc.log.mask(probe.output)), 300)
		detail = strings.TrimSuffix(fmt.Sprintf("; `%s` exited with %d: %s", svc.Ready, probe.exit, output), ": ")
		if svc.hasEnded() {
			if err := cmp.Or(svc.ports.conflictIfNeverListened(), svc.failure); err != nil {
				return err
			}
			// A service that connected to something may have started a container that is still coming up.
			if svc.watch.Heard() && !svc.connected.Load() && time.Since(svc.endedAt) > containerWait {
				return svc.log.withLastOutput(fmt.Errorf("%s%s", nothingRunningReason, detail))
			}
			detail = "; " + nothingRunningReason + detail
		}
		select {
		case <-slow:
			say("Still waiting for the service" + detail)
		case <-time.After(readyInterval):
		}
	}
	svc.readyAt = time.Now()
	return nil
}
