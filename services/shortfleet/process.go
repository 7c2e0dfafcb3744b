package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"slices"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"golang.org/x/time/rate"

	"github.com/shortfleet/shortfleet/pkg/platform/clock"
	"github.com/shortfleet/shortfleet/pkg/platform/flagtypes"
	"github.com/shortfleet/shortfleet/pkg/storage/keyring"
	"github.com/shortfleet/shortfleet/pkg/storage/store"
	"github.com/shortfleet/shortfleet/pkg/storage/table/cassandra"
)

// processFlags are the flags of every server.
type processFlags struct {
	OpsListen string     `default:"127.0.0.1:8081" placeholder:"HOST:PORT" help:"Address for /healthz, /readyz, /metrics and /debug/pprof. Keep it private."`
	LogLevel  slog.Level `default:"info" placeholder:"LEVEL" help:"debug, info, warn or error."`
	MemoryMiB uint32     `name:"memory" placeholder:"MIB" help:"The process's memory limit in MiB, from which every cache and buffer is sized. By default, 90% of the cgroup's limit, or else 25% of the machine's memory."`
	LogFormat string     `default:"text" enum:"text,json" placeholder:"FORMAT" help:"text or json."`

	EventsRetention flagtypes.Retention `default:"7d" placeholder:"PERIOD" help:"How long events are kept, such as 30d or 36h. Give every role of a fleet the same value."`
}

// process holds what every server has: a logger, metrics, a clock, and components that stop in order.
type process struct {
	logger  *slog.Logger
	metrics *prometheus.Registry
	clock   *clock.Clock
	memory  *memoryPlan
	isReady atomic.Bool
	// eventsRetention is the same in every role, because each one writes events.
	eventsRetention time.Duration
	// components run concurrently, and stop in reverse order. closers then run, also in reverse order.
	components []func(context.Context) error
	closers    []func() error
}

// runProcess calls wire to assemble a process, and runs it until ctx ends or a component fails.
func (f processFlags) runProcess(ctx context.Context, shares memoryShares, wire func(*process) error) (err error) {
	options := &slog.HandlerOptions{Level: f.LogLevel}
	p := &process{logger: slog.New(slog.NewTextHandler(os.Stderr, options)), metrics: prometheus.NewRegistry(), clock: clock.NewSystem()}
	p.eventsRetention = time.Duration(f.EventsRetention)
	if f.LogFormat == "json" {
		p.logger = slog.New(slog.NewJSONHandler(os.Stderr, options))
	}
	if p.memory, err = newMemoryPlan(f.MemoryMiB, shares); err != nil {
		return err
	}
	p.metrics.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	defer func() {
		for _, closer := range slices.Backward(p.closers) {
			err = errors.Join(err, closer())
		}
	}()
	if err := wire(p); err != nil {
		if ctx.Err() != nil {
			return nil
		}
		return err
	}
	p.memory.setRuntimeLimit(p.logger)
	return p.runComponents(ctx)
}

func (p *process) addComponents(components ...func(context.Context) error) {
	p.components = append(p.components, components...)
}

func (p *process) addCloser(closer func() error) { p.closers = append(p.closers, closer) }

func (p *process) runComponents(ctx context.Context) (err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var stops []func() error
	for _, component := range p.components {
		componentCtx, stop := context.WithCancel(context.WithoutCancel(ctx))
		done := make(chan error, 1)
		go func() {
			done <- component(componentCtx)
			cancel()
		}()
		stops = append(stops, func() error {
			stop()
			return <-done
		})
	}
	p.isReady.Store(true)
	p.logger.Info("ready", "version", getVersion())
	<-ctx.Done()
	p.isReady.Store(false)
	p.logger.Info("stopping")
	for _, stop := range slices.Backward(stops) {
		err = errors.Join(err, stop())
	}
	return err
}

func (p *process) listenTCP(ctx context.Context, flag, address string) (net.Listener, error) {
	ln, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, fmt.Errorf("%s is already in use: stop the process that listens there, or choose another %s", address, flag)
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", flag, err)
	}
	p.addCloser(func() error {
		// Its server may have closed it already.
		_ = ln.Close()
		return nil
	})
	return ln, nil
}

// retryUntilAvailable calls try until it succeeds, ctx ends, or it returns an error that a retry cannot fix.
func retryUntilAvailable(ctx context.Context, logger *slog.Logger, backEndName string, attempt func(context.Context) error) error {
	const attemptTimeout = 30 * time.Second
	logLimiter, lastErr := rate.Sometimes{Interval: 15 * time.Second}, error(nil)
	delays := backoff.NewExponentialBackOff()
	delays.InitialInterval, delays.MaxInterval = 200*time.Millisecond, time.Second
	_, err := backoff.Retry(ctx, func() (struct{}, error) {
		attemptCtx, cancel := context.WithTimeout(ctx, attemptTimeout)
		defer cancel()
		if lastErr = attempt(attemptCtx); lastErr == nil || isPermanentStartupError(lastErr) {
			return struct{}{}, nil
		}
		logLimiter.Do(func() { logger.Warn("waiting for "+backEndName, "error", lastErr) })
		return struct{}{}, lastErr
	}, backoff.WithBackOff(delays), backoff.WithMaxElapsedTime(0))
	if err != nil {
		return fmt.Errorf("gave up waiting for %s: %w", backEndName, lastErr)
	}
	return lastErr
}

func isPermanentStartupError(err error) bool {
	return errors.Is(err, store.ErrNewerFormat) || errors.Is(err, store.ErrWrongCodeKey) || errors.Is(err, keyring.ErrWrongEdgeKey) ||
		errors.Is(err, cassandra.ErrPeriodicSync)
}
