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

// service is a program that a run started, and what has been seen of it.
type service struct {
	flow.Service
	place coder.Place
	log   *serviceLog
	ports *servicePorts
	watch *sandbox.Watch
	stop  context.CancelFunc

	// proof is the try of ready that succeeded, if the one before the start had failed.
	proof            *readyTry
	started, readyAt time.Time
	// done closes when its command has failed or its last process has ended. Then endedAt
	// is set, and failure if the command failed. Being stopped is no failure.
	done    chan struct{}
	endedAt time.Time
	failure error
	// talked is set once it has connected to anything, and blamed once a gap names it.
	talked, blamed atomic.Bool
}

func (s *stage) startServices(ctx context.Context, services []flow.Service) error {
	for _, spec := range services {
		s.used.name(spec.Run+"\n"+spec.Ready, s.project.Env)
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
	svc := &service{Service: spec, place: place, log: &serviceLog{file: file, safe: s.safe}, ports: newServicePorts(s.allServices()), done: make(chan struct{})}
	limit := s.app.Settings.Timeouts.Service
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("it was not ready within %s (timeouts.service)", limit))
	defer cancel()

	telling, err := svc.tryReadyEarly(ctx)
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
	if err = svc.awaitReady(ctx, telling, s.say); err == nil {
		err = svc.trouble(&s.used)
	}
	svc.blamed.Store(err != nil)
	return err
}

// servicePlace gives a service a writable copy of its repository, which that repository's services share.
func (s *stage) servicePlace(ctx context.Context, spec flow.Service) (coder.Place, error) {
	if len(s.checkouts) == 0 {
		return s.place, nil
	}
	checkout := s.checkouts[max(0, slices.IndexFunc(s.checkouts, func(c repo.Checkout) bool { return c.Repo == spec.Repo }))]
	return s.writableCopy(ctx, s.place, checkout, filepath.Join(s.app.DisposableDir(s.id), "services", checkout.Repo))
}

func (svc *service) launch(life context.Context) {
	life, svc.stop = context.WithCancel(life)
	svc.started, svc.watch = time.Now(), &sandbox.Watch{
		Bind:        svc.ports.bind,
		Connect:     func(netip.AddrPort) { svc.talked.Store(true) },
		ConnectFile: func(string) { svc.talked.Store(true) },
	}
	place := svc.place
	place.Policy.Daemons, place.Policy.Watch = true, svc.watch
	go svc.ports.follow(life)
	go func() {
		defer close(svc.done)
		defer func() { _ = svc.log.file.Close() }()
		if err := svc.shell(life, place, svc.Run); life.Err() == nil {
			svc.endedAt, svc.failure = time.Now(), err
		}
	}()
}

func (svc *service) shell(ctx context.Context, place coder.Place, script string) error {
	exit, err := coder.Shell(ctx, place, script, svc.log)
	if err == nil && exit != 0 {
		err = fmt.Errorf("it exited with status %d", exit)
	}
	return svc.log.explain(err)
}

func (svc *service) ended() bool {
	select {
	case <-svc.done:
		return true
	default:
		return false
	}
}

const notWhatAnswers = "is not what answers"

func (svc *service) gap(trouble error) string {
	if _, stranger := errors.AsType[portTaken](trouble); stranger {
		return fmt.Sprintf("the service `%s` %s: %v", svc.Run, notWhatAnswers, trouble)
	}
	return fmt.Sprintf("the service `%s` stopped during the run: %v", svc.Run, trouble)
}

// stopServices stops them all, and names those that had failed since they were last looked at.
func (s *stage) stopServices() (gaps []string) {
	for _, svc := range slices.Backward(s.services) {
		svc.stop()
		if <-svc.done; svc.failure != nil && !svc.blamed.Load() {
			gaps = append(gaps, svc.gap(svc.failure))
		}
	}
	s.services = nil
	return gaps
}
