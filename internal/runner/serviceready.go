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
	// earlyTryLimit ends a try of ready before the start, since the command may wait for the service by itself.
	earlyTryLimit = 3 * time.Second
	// handOverWait is how long ready is still tried for a service that has ended without connecting to anything.
	handOverWait = 5 * time.Second
	// quietWait is how long a service may take before the user is told what holds it up.
	quietWait = 15 * time.Second
)

// asksAnAddress is all there is to go by for a Unix socket, and where connections cannot be watched.
var asksAnAddress = lazy.Regexp(`\b(curl|wget|nc|ncat|pg_isready|redis-cli)\b|https?://|/dev/tcp/`)

// readyTry is one run of a service's ready command.
type readyTry struct {
	exit   int
	output string
	// asked holds the addresses that it connected to, and askedUnknown says that it may have asked something else.
	asked        []netip.AddrPort
	askedUnknown bool
}

func (t readyTry) asks() bool { return len(t.asked) > 0 || t.askedUnknown }

func (t readyTry) askedPort(port uint16) bool {
	return slices.ContainsFunc(t.asked, func(a netip.AddrPort) bool { return a.Port() == port })
}

func (svc *service) tryReady(ctx context.Context) (readyTry, error) {
	var mu sync.Mutex
	var try readyTry
	place := svc.place
	place.Policy.Watch = &sandbox.Watch{
		Connect: func(address netip.AddrPort) {
			mu.Lock()
			defer mu.Unlock()
			if !isNameLookup(address) && !slices.Contains(try.asked, address) {
				try.asked = append(try.asked, address)
			}
		},
		ConnectFile: func(string) {
			mu.Lock()
			defer mu.Unlock()
			try.askedUnknown = true
		},
	}
	output := text.Capture{Limit: maxLogLine}
	exit, err := coder.Shell(ctx, place, svc.Ready, &output)
	mu.Lock()
	defer mu.Unlock()
	try.exit, try.output = exit, output.String()
	try.askedUnknown = try.askedUnknown || !place.Policy.Watch.Heard()
	return try, err
}

// tryReadyEarly runs ready before the service starts. It fails if something else answers,
// and otherwise reports whether a later success will be the service's doing.
func (svc *service) tryReadyEarly(ctx context.Context) (telling bool, err error) {
	if svc.Ready == "" {
		return false, nil
	}
	ctx, cancel := context.WithTimeout(ctx, earlyTryLimit)
	defer cancel()
	try, err := svc.tryReady(ctx)
	if err != nil || try.exit != 0 {
		// One that ran out of time may only have slept.
		return err == nil || len(try.asked) > 0, nil
	}
	stranger := svc.ports.stranger(try.asked)
	if stranger == "" && len(try.asked) == 0 && try.askedUnknown && asksAnAddress().MatchString(svc.Ready) &&
		!slices.ContainsFunc(svc.ports.earlier, func(earlier *service) bool { return earlier.Ready == svc.Ready }) {
		stranger = "whatever answers there"
	}
	if stranger != "" {
		return false, fmt.Errorf("`%s` succeeds before it has started, so the steps would test %s; stop that program, use another address, or remove the service", svc.Ready, stranger)
	}
	return false, nil
}

func (svc *service) awaitReady(ctx context.Context, telling bool, say func(string)) error {
	var answer string
	explain := time.After(quietWait)
	for svc.Ready != "" {
		try, err := svc.tryReady(ctx)
		if err != nil {
			return cmp.Or(svc.ports.keptOut(), svc.log.explain(fmt.Errorf("%w%s", err, answer)))
		}
		if try.exit == 0 {
			if svc.ports.claim(try.asked); telling {
				svc.proof = &try
			}
			break
		}
		answer = strings.TrimSuffix(fmt.Sprintf("; `%s` exited with %d: %s", svc.Ready, try.exit, text.Tail(text.Line(svc.log.safe(try.output)), 300)), ": ")
		if svc.ended() {
			if err := cmp.Or(svc.ports.keptOut(), svc.failure); err != nil {
				return err
			}
			// If it has talked to anyone, it may have handed the work to a container that is still coming up.
			if svc.watch.Heard() && !svc.talked.Load() && time.Since(svc.endedAt) > handOverWait {
				return svc.log.explain(fmt.Errorf("%s%s", leftNothing, answer))
			}
			answer = "; " + leftNothing + answer
		}
		select {
		case <-explain:
			say("Still waiting for the service" + answer)
		case <-time.After(readyInterval):
		}
	}
	svc.readyAt = time.Now()
	return nil
}
