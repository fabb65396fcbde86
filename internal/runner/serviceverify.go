package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/proctor-qa/proctor/coder/sandbox"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/internal/wait"
)

const (
	// crashWait is how long to wait for a crash of a service that has not been shown to be ready.
	crashWait = time.Second
	// bindWait is how long a service is given to bind its port, if the steps use a port that was open before it
	// started.
	bindWait = 10 * time.Second
	// idleWait extends bindWait until the service's processes have been idle this long, since a build may come
	// first.
	idleWait = 2 * time.Second
	// restartWait is how long a port may be closed, as when a server restarts itself.
	restartWait = 3 * time.Second
)

const nothingRunningReason = "its command ended and left nothing running"

// quickCheck returns an error if the steps cannot be reaching the service: it has ended, or another program holds
// its port. It does not wait.
func (svc *service) quickCheck(used *portSet) error {
	if err := svc.ports.conflict(used.has); err != nil {
		return err
	}
	if !svc.hasEnded() || svc.failure == nil && svc.mayRunElsewhere(used) {
		return nil
	}
	remedy := ""
	if svc.readyProof == nil {
		remedy = " (if it hands its work to a container, give it a `ready` that asks that)"
	}
	return cmp.Or(svc.ports.conflictIfNeverListened(), svc.failure,
		svc.log.withLastOutput(errors.New(nothingRunningReason+remedy)))
}

// mayRunElsewhere reports whether a service whose processes have all ended may still be running, as in a
// container. An exit status of 0 alone does not show that, since `| tee` and `&` hide a crash.
func (svc *service) mayRunElsewhere(used *portSet) bool {
	if svc.readyProof == nil {
		open, _ := svc.ports.scan(used.has)
		return len(open) > 0
	}
	hidesStatus := strings.ContainsAny(strings.ReplaceAll(svc.Run, "&&", ""), "|&")
	return svc.readyProof.reachesServer() || !hidesStatus && svc.endedAt.Before(svc.readyAt.Add(crashWait))
}

// verifyServices runs after the test steps. It returns a gap for each service that the steps may not have reached.
func (s *stepEnv) verifyServices(ctx context.Context) (gaps []string) {
	for _, svc := range s.allServices() {
		suspect := s.awaitPort(ctx, svc)
		err := svc.finalCheck(ctx, &s.usedPorts)
		if err == nil && ctx.Err() == nil {
			err = s.checkReached(svc)
		}
		if err != nil {
			svc.reported.Store(true)
			gaps = append(gaps, svc.gap(err))
		} else if suspect != nil {
			s.notice(fmt.Sprintf("The flow uses port %d, which %s held before the service `%s` started. "+
				"If the service is meant to answer there, it did not; a `ready` that asks the service settles it.",
				suspect.Address.Port(), suspect.Holder(), svc.Run))
		}
	}
	return gaps
}

// awaitPort waits until a service listens, ends or meets a port conflict. Without the wait, quick steps could pass
// against an older server before the service has even tried to bind its port. It returns that older
// server if the wait settled nothing.
func (s *stepEnv) awaitPort(ctx context.Context, svc *service) *sandbox.Listener {
	answered := svc.answeredReady()
	suspect := slices.IndexFunc(svc.ports.preexisting, func(l sandbox.Listener) bool {
		if answered {
			return slices.ContainsFunc(svc.readyProof.addresses, l.Answers)
		}
		return s.usedPorts.has(l.Address.Port())
	})
	until := svc.started
	if suspect >= 0 {
		until = until.Add(bindWait)
	} else if svc.readyProof == nil {
		until = until.Add(crashWait)
	}
	limit := svc.started.Add(s.app.Settings.Timeouts.Service)
	for {
		open, _ := svc.ports.scan(noPort)
		serves := len(open) > 0 && (answered || suspect < 0 || slices.ContainsFunc(open, s.usedPorts.has))
		if serves || svc.hasEnded() || svc.ports.conflict(s.usedPorts.has) != nil {
			return nil
		}
		extended := time.Now().Add(idleWait)
		if suspect >= 0 && len(open) == 0 && extended.After(until) && svc.watch.Working() {
			until = extended
		}
		if time.Now().After(until) || time.Now().After(limit) || wait.For(ctx, readyInterval/4) != nil {
			break
		}
	}
	if suspect >= 0 && !answered && ctx.Err() == nil {
		return &svc.ports.preexisting[suspect]
	}
	return nil
}

// answeredReady reports whether the ready command has shown where the service listens.
func (svc *service) answeredReady() bool {
	return svc.readyProof != nil && svc.readyProof.reachesServer()
}

// finalCheck is quickCheck, plus the slower checks that are made once the steps are over.
func (svc *service) finalCheck(ctx context.Context, used *portSet) error {
	if err := svc.quickCheck(used); err != nil || ctx.Err() != nil {
		return err
	}
	// A port that nothing is known to use, such as a debugger's, matters only if the service has none that is used.
	matters := func(port uint16) bool {
		return used.has(port) || svc.readyProof != nil && svc.readyProof.connectedToPort(port)
	}
	for began := time.Now(); ; {
		open, closed := svc.ports.scan(noPort)
		if !slices.ContainsFunc(open, matters) {
			if err := svc.ports.conflict(anyPort); err != nil {
				return err
			}
		}
		if len(open) > 0 {
			closed = slices.DeleteFunc(closed, func(port uint16) bool { return !matters(port) })
		}
		var lost error
		if len(closed) > 0 {
			lost = fmt.Errorf("it no longer listens on port %d", closed[0])
		} else if svc.hasEnded() && svc.readyProof != nil {
			lost = svc.checkStillReady(ctx)
		}
		if lost == nil || time.Since(began) > restartWait || wait.For(ctx, readyInterval) != nil {
			return svc.log.withLastOutput(lost)
		}
	}
}

// checkStillReady runs the ready command again, for a service that has no process of its own to observe.
func (svc *service) checkStillReady(ctx context.Context) error {
	ctx, cancel := context.WithTimeoutCause(ctx, slowReadyWait, fmt.Errorf("`%s` no longer ends", svc.Ready))
	defer cancel()
	probe, err := svc.probeReady(ctx)
	if err == nil && probe.exit != 0 {
		err = fmt.Errorf("`%s` no longer succeeds: it exited with %d %s", svc.Ready,
			probe.exit, text.Tail(text.Line(svc.log.mask(probe.output)), 300))
	}
	return err
}
