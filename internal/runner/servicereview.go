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
)

const (
	// crashWait is how long a service that has shown no sign of life is given to crash.
	crashWait = time.Second
	// rivalWait is how long a service is given to ask for its port, if the steps use one that is older than the service.
	rivalWait = 10 * time.Second
	// restWait is how long its processes must then have been idle: a build may come first.
	restWait = 2 * time.Second
	// restartWait is how long a port may be closed, as when a server restarts itself.
	restartWait = 3 * time.Second
)

const leftNothing = "its command ended and left nothing running"

// trouble says, without waiting, why the service is not what the steps reach.
func (svc *service) trouble(used *usedPorts) error {
	if err := svc.ports.taken(used.has); err != nil || !svc.ended() || svc.failure == nil && svc.handedOver(used) {
		return err
	}
	remedy := ""
	if svc.proof == nil {
		remedy = " (if it hands its work to a container, give it a `ready` that asks that)"
	}
	return cmp.Or(svc.ports.keptOut(), svc.failure, svc.log.explain(errors.New(leftNothing+remedy)))
}

// handedOver reports whether a service whose processes have all ended may live on elsewhere, as in
// a container. Its exit status of 0 shows nothing, since `| tee` and `&` hide a crash.
func (svc *service) handedOver(used *usedPorts) bool {
	if svc.proof == nil {
		open, _ := svc.ports.look(used.has)
		return len(open) > 0
	}
	hidesStatus := strings.ContainsAny(strings.ReplaceAll(svc.Run, "&&", ""), "|&")
	return svc.proof.asks() || !hidesStatus && svc.endedAt.Before(svc.readyAt.Add(crashWait))
}

// reviewServices names the services that were not there for the steps.
func (s *stage) reviewServices(ctx context.Context) (gaps []string) {
	for _, svc := range s.allServices() {
		s.awaitPort(ctx, svc)
		if trouble := svc.review(ctx, &s.used); trouble != nil {
			svc.blamed.Store(true)
			gaps = append(gaps, svc.gap(trouble))
		}
	}
	return gaps
}

// awaitPort waits until a service has shown where it serves. Quick steps can pass against an
// older server before the service has even asked for its port.
func (s *stage) awaitPort(ctx context.Context, svc *service) {
	answered := svc.proof != nil && svc.proof.asks()
	suspect := slices.IndexFunc(svc.ports.older, func(l sandbox.Listener) bool {
		if answered {
			return slices.ContainsFunc(svc.proof.asked, l.Answers)
		}
		return s.used.has(l.Address.Port())
	})
	until := svc.started
	if suspect >= 0 {
		until = until.Add(rivalWait)
	} else if svc.proof == nil {
		until = until.Add(crashWait)
	}
	limit := svc.started.Add(s.app.Settings.Timeouts.Service)
	for {
		open, _ := svc.ports.look(noPort)
		if len(open) > 0 && (answered || suspect < 0 || slices.ContainsFunc(open, s.used.has)) || svc.ended() || svc.ports.taken(s.used.has) != nil {
			return
		}
		if rest := time.Now().Add(restWait); suspect >= 0 && len(open) == 0 && rest.After(until) && svc.watch.Working() {
			until = rest
		}
		if time.Now().After(until) || time.Now().After(limit) || !pause(ctx, readyInterval/4) {
			break
		}
	}
	if suspect >= 0 && !answered && ctx.Err() == nil {
		older := svc.ports.older[suspect]
		s.notice(fmt.Sprintf("The flow uses port %d, which %s held before the service `%s` started. If the service is meant to answer there, it did not; a `ready` that asks the service settles it.",
			older.Address.Port(), older.Holder(), svc.Run))
	}
}

// review is trouble, with what can be told only once the steps are over.
func (svc *service) review(ctx context.Context, used *usedPorts) error {
	if err := svc.trouble(used); err != nil || ctx.Err() != nil {
		return err
	}
	// A port that nothing is known to use, such as a debugger's, matters only if the service has none that is used.
	matters := func(port uint16) bool { return used.has(port) || svc.proof != nil && svc.proof.askedPort(port) }
	for began := time.Now(); ; {
		open, closed := svc.ports.look(noPort)
		if !slices.ContainsFunc(open, matters) {
			if err := svc.ports.taken(anyPort); err != nil {
				return err
			}
		}
		if len(open) > 0 {
			closed = slices.DeleteFunc(closed, func(port uint16) bool { return !matters(port) })
		}
		var lost error
		if len(closed) > 0 {
			lost = fmt.Errorf("it no longer listens on port %d", closed[0])
		} else if svc.ended() && svc.proof != nil {
			lost = svc.stillReady(ctx)
		}
		if lost == nil || time.Since(began) > restartWait || !pause(ctx, readyInterval) {
			return svc.log.explain(lost)
		}
	}
}

// stillReady asks a service that has no process of its own to look at.
func (svc *service) stillReady(ctx context.Context) error {
	ctx, cancel := context.WithTimeoutCause(ctx, quietWait, fmt.Errorf("`%s` no longer ends", svc.Ready))
	defer cancel()
	try, err := svc.tryReady(ctx)
	if err == nil && try.exit != 0 {
		err = fmt.Errorf("`%s` no longer succeeds: it exited with %d %s", svc.Ready, try.exit, text.Tail(text.Line(svc.log.safe(try.output)), 300))
	}
	return err
}
