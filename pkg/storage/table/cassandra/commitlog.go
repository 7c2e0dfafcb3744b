package cassandra

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"

	"github.com/gocql/gocql"
)

// ErrPeriodicSync reports a node that acknowledges a write before its commit log is on disk.
var ErrPeriodicSync = errors.New("commitlog_sync is periodic")

// CheckCommitLogSync reads commitlog_sync from every reachable node of cfg.Datacenter, and returns
// ErrPeriodicSync if it is periodic on any. It logs each node that is unreachable or has no
// system_views.settings table. Any other error, such as a missing permission, means that the result is unknown.
func CheckCommitLogSync(ctx context.Context, cfg Config, log *slog.Logger) error {
	if err := checkCommitLogSync(ctx, cfg, log); err != nil {
		return fmt.Errorf("cassandra: %w", err)
	}
	return nil
}

func checkCommitLogSync(ctx context.Context, cfg Config, log *slog.Logger) error {
	info, err := inspectClusterByNode(ctx, cfg, log)
	if err != nil {
		return err
	}
	defer info.session.Close()

	modes, errs := make([]string, len(info.nodes)), make([]error, len(info.nodes))
	var group sync.WaitGroup
	for i, node := range info.nodes {
		group.Go(func() {
			errs[i] = newNodeQuery(ctx, info.session, node, "SELECT value FROM system_views.settings WHERE name = 'commitlog_sync'").Scan(&modes[i])
		})
	}
	group.Wait()
	if err := ctx.Err(); err != nil {
		return err
	}

	var periodicNodes []string
	var readErr error
	var unreachableCount int
	for i, node := range info.nodes {
		address := node.ConnectAddressAndPort()
		requestErr, hasResponse := errors.AsType[gocql.RequestError](errs[i])
		switch {
		case errs[i] == nil:
			if strings.EqualFold(modes[i], "periodic") {
				periodicNodes = append(periodicNodes, address)
			}
		case errors.Is(errs[i], gocql.ErrNotFound) || hasResponse && requestErr.Code() == gocql.ErrCodeInvalid:
			log.Warn("cannot verify commitlog_sync: the node does not report it in system_views.settings", "node", address)
		case hasResponse && requestErr.Code() == gocql.ErrCodeUnauthorized:
			readErr = fmt.Errorf("role %q cannot read commitlog_sync: run `GRANT SELECT ON system_views.settings TO %s`", cfg.Username, quoteCQL(cfg.Username, `"`))
		case hasResponse:
			readErr = fmt.Errorf("read commitlog_sync from %s: %w", address, errs[i])
		default:
			unreachableCount++
			log.Warn("cannot verify commitlog_sync: the node is unreachable", "node", address, "error", errs[i])
		}
	}
	if len(periodicNodes) > 0 {
		slices.Sort(periodicNodes)
		return fmt.Errorf("%w on %s", ErrPeriodicSync, strings.Join(periodicNodes, ", "))
	}
	if unreachableCount == len(info.nodes) {
		return fmt.Errorf("read commitlog_sync: no node of data center %q is reachable", cfg.Datacenter)
	}
	return readErr
}
