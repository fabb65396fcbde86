package runner

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"github.com/proctor-qa/proctor/coder"
	"github.com/proctor-qa/proctor/coder/sandbox"
	"github.com/proctor-qa/proctor/flow"
	"github.com/proctor-qa/proctor/internal/repo"
)

const (
	maxServiceLog = 64 << 20
	maxLogLine    = 1 << 20
)

// service is a program under test that a run started, with what has been observed of it.
type service struct {
	flow.Service
	place coder.Place
	log   *serviceLog
	ports *servicePorts
	watch *sandbox.Watch
	stop  context.CancelFunc

	// readyProof is the probe that succeeded after the start. It is nil unless the probe before the start had
	// failed, since only that change shows that the service is what answers.
	readyProof       *readyProbe
	started, readyAt time.Time
	// done is closed when the service's command has failed or its last process has ended. By then endedAt is set,
	// and so is failure if the command failed. Being stopped by the run is not a failure.
	done    chan struct{}
	endedAt time.Time
	failure error
	// connected is set once the service has connected to anything.
	connected atomic.Bool
	// reported is set once a gap or an error names the service, so that it is not named twice.
	reported atomic.Bool
}

func (s *stepEnv) startServices(ctx context.Context, services []flow.Service) error {
	for _, spec := range services {
		s.usedPorts.addMentioned(withValues(spec.Setup+"\n"+spec.Run+"\n"+spec.Ready, s.project.Env))
		if err := s.startService(ctx, spec); err != nil {
			return fmt.Errorf("the service `%s` did not start: %w", spec.Run, err)
		}
	}
	return nil
}

func (s *stepEnv) startService(ctx context.Context, spec flow.Service) error {
	place, err := s.servicePlace(ctx, spec)
	if err != nil {
		return err
	}
	file, err := os.Create(filepath.Join(s.place.Policy.RunDir, fmt.Sprintf("service-%d.log", len(s.services)+1)))
	if err != nil {
		return err
	}
	svc := &service{
		Service: spec, place: place, log: &serviceLog{file: file, mask: s.mask},
		ports: newServicePorts(s.allServices()), done: make(chan struct{}),
	}
	limit := s.app.Settings.Timeouts.Service
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("it was not ready within %s (timeouts.service)", limit))
	defer cancel()

	failedFirst, err := svc.probeBeforeStart(ctx)
	if err == nil && spec.Setup != "" {
		s.say("Setting up: " + spec.Setup)
		if err = svc.shell(ctx, place, spec.Setup); err != nil {
			err = fmt.Errorf("its setup: %w", err)
		}
	}
	if err != nil {
		_ = file.Close()
		return err
	}
	s.say("Starting: " + spec.Run)
	s.services = append(s.services, svc)
	svc.launch(context.WithoutCancel(ctx))
	if err = svc.awaitReady(ctx, failedFirst, s.say); err == nil {
		err = svc.quickCheck(&s.usedPorts)
	}
	svc.reported.Store(err != nil)
	return err
}

// servicePlace gives a service a writable copy of its repository, which that repository's services share.
func (s *stepEnv) servicePlace(ctx context.Context, spec flow.Service) (coder.Place, error) {
	if len(s.checkouts) == 0 {
		return s.place, nil
	}
	checkout := s.checkouts[max(0,
		slices.IndexFunc(s.checkouts, func(c repo.Checkout) bool { return c.Repo == spec.Repo }))]
	return s.writableCopy(ctx, s.place, checkout, filepath.Join(s.app.DisposableDir(s.runID), "services", checkout.Repo))
}

// launch starts the service's command in the background, and watches the sockets that it uses.
func (svc *service) launch(ctx context.Context) {
	ctx, svc.stop = context.WithCancel(ctx)
	svc.started = time.Now()
	svc.watch = &sandbox.Watch{
		Bind:        svc.ports.onBind,
		Connect:     func(netip.AddrPort) { svc.connected.Store(true) },
		ConnectFile: func(string) { svc.connected.Store(true) },
	}
	place := svc.place
	place.Policy.Daemons = true
	place.Policy.Watch = svc.watch
	go svc.ports.poll(ctx)
	go func() {
		defer close(svc.done)
		defer func() { _ = svc.log.file.Close() }()
		if err := svc.shell(ctx, place, svc.Run); ctx.Err() == nil {
			svc.endedAt, svc.failure = time.Now(), err
		}
	}()
}

func (svc *service) shell(ctx context.Context, place coder.Place, script string) error {
	exit, err := coder.Shell(ctx, place, script, svc.log)
	if err == nil && exit != 0 {
		err = fmt.Errorf("it exited with status %d", exit)
	}
	return svc.log.withLastOutput(err)
}

func (svc *service) hasEnded() bool {
	select {
	case <-svc.done:
		return true
	default:
		return false
	}
}

// wrongServerReason is part of a run's stored reason. A resume looks for it there.
const wrongServerReason = "is not what answers"

// gap words a service's error as a gap of the run.
func (svc *service) gap(err error) string {
	_, conflict := errors.AsType[portConflictError](err)
	_, bypassed := errors.AsType[olderServerError](err)
	if conflict || bypassed {
		return fmt.Sprintf("the service `%s` %s: %v", svc.Run, wrongServerReason, err)
	}
	return fmt.Sprintf("the service `%s` stopped during the run: %v", svc.Run, err)
}

// stopServices stops the services in reverse order, and returns a gap for each failure that was not reported yet.
func (s *stepEnv) stopServices() (gaps []string) {
	for _, svc := range slices.Backward(s.services) {
		svc.stop()
		<-svc.done
		if svc.failure != nil && !svc.reported.Load() {
			gaps = append(gaps, svc.gap(svc.failure))
		}
	}
	s.services = nil
	return gaps
}
