package runner

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/proctor-qa/proctor/coder"
	"github.com/proctor-qa/proctor/flow"
	"github.com/proctor-qa/proctor/internal/repo"
	"github.com/proctor-qa/proctor/internal/text"
)

const (
	readyInterval    = 200 * time.Millisecond
	maxServiceLog    = 64 << 20
	maxLogLine       = 1 << 20
	strayAnswerLimit = 3 * time.Second
	// quietWait is how long a service may take before the user is told what holds it up.
	quietWait = 15 * time.Second
)

var asksAnAddress = regexp.MustCompile(`\b(curl|wget|nc|ncat|pg_isready|redis-cli)\b|https?://|/dev/tcp/`)

type service struct {
	flow.Service
	log  *serviceLog
	stop context.CancelFunc
	// done closes when the service has ended; failure then says why, unless it was stopped.
	done    chan struct{}
	failure error
}

func (s *stage) startServices(ctx context.Context, services []flow.Service) error {
	for _, spec := range services {
		if err := s.startService(ctx, spec); err != nil {
			return fmt.Errorf("the service `%s` did not start: %w", spec.Run, err)
		}
	}
	return nil
}

func (s *stage) startService(ctx context.Context, spec flow.Service) error {
	place, err := s.servicePlace(ctx, spec)
	if err != nil {
		return err
	}
	file, err := os.Create(filepath.Join(s.place.Policy.RunDir, fmt.Sprintf("service-%d.log", len(s.services)+1)))
	if err != nil {
		return err
	}
	life, stop := context.WithCancel(context.WithoutCancel(ctx))
	svc := &service{Service: spec, log: &serviceLog{file: file, safe: s.safe}, stop: stop, done: make(chan struct{})}
	limit := s.app.Settings.Timeouts.Service
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("it was not ready within %s (timeouts.service)", limit))
	defer cancel()

	if err := s.prepare(ctx, svc, place); err != nil {
		stop()
		_ = file.Close()
		return err
	}
	s.say("Starting: " + spec.Run)
	s.services = append(s.services, svc)
	go func() {
		defer close(svc.done)
		defer func() { _ = file.Close() }()
		// A command that starts a daemon and returns must not take the daemon with it.
		if err := svc.shell(life, place, "sh -c "+text.ShellWord(spec.Run)+" && exec sleep 2147483647"); life.Err() == nil {
			svc.failure = err
		}
	}()
	return svc.awaitReady(ctx, place, s.say)
}

func (s *stage) prepare(ctx context.Context, svc *service, place coder.Place) error {
	if s.answersAlready(ctx, svc.Ready, place) {
		return fmt.Errorf("`%s` succeeds before it has started, so the steps would test whatever answers there; stop that program, use another address, or remove the service", svc.Ready)
	}
	if svc.Setup == "" {
		return nil
	}
	s.say("Setting up: " + svc.Setup)
	if err := svc.shell(ctx, place, svc.Setup); err != nil {
		return fmt.Errorf("its setup: %w", err)
	}
	return nil
}

// answersAlready finds an older copy of a service that still holds its address.
func (s *stage) answersAlready(ctx context.Context, ready string, place coder.Place) bool {
	if !asksAnAddress.MatchString(ready) || slices.ContainsFunc(s.services, func(earlier *service) bool { return earlier.Ready == ready }) {
		return false
	}
	// The command may wait for the service by itself.
	ctx, cancel := context.WithTimeout(ctx, strayAnswerLimit)
	defer cancel()
	exit, err := coder.Shell(ctx, place, ready, io.Discard)
	return err == nil && exit == 0
}

// servicePlace gives a service a writable copy of its repository, which that repository's services share.
func (s *stage) servicePlace(ctx context.Context, spec flow.Service) (coder.Place, error) {
	if len(s.checkouts) == 0 {
		return s.place, nil
	}
	checkout := s.checkouts[max(0, slices.IndexFunc(s.checkouts, func(c repo.Checkout) bool { return c.Repo == spec.Repo }))]
	return s.writableCopy(ctx, s.place, checkout, filepath.Join(s.app.DisposableDir(s.id), "services", checkout.Repo))
}

func (svc *service) shell(ctx context.Context, place coder.Place, script string) error {
	exit, err := coder.Shell(ctx, place, script, svc.log)
	if err == nil && exit != 0 {
		err = fmt.Errorf("it exited with status %d", exit)
	}
	return svc.log.explain(err)
}

func (svc *service) awaitReady(ctx context.Context, place coder.Place, say func(string)) error {
	var answer string
	explain := time.After(quietWait)
	for svc.Ready != "" {
		output := text.Capture{Limit: maxLogLine}
		exit, err := coder.Shell(ctx, place, svc.Ready, &output)
		if err != nil {
			return svc.log.explain(fmt.Errorf("%w%s", err, answer))
		}
		if exit == 0 {
			break
		}
		answer = strings.TrimSuffix(fmt.Sprintf("; `%s` exited with %d: %s", svc.Ready, exit, text.Tail(text.Line(svc.log.safe(output.String())), 300)), ": ")
		select {
		case <-svc.done:
			return svc.failure
		case <-explain:
			say("Still waiting for the service" + answer)
		case <-time.After(readyInterval):
		}
	}
	return nil
}

// stopServices stops them all, and names those that had died by themselves.
func (s *stage) stopServices() (gaps []string) {
	for _, svc := range slices.Backward(s.services) {
		svc.stop()
		if <-svc.done; svc.failure != nil {
			gaps = append(gaps, fmt.Sprintf("the service `%s` stopped during the run: %v", svc.Run, svc.failure))
		}
	}
	s.services = nil
	return gaps
}
