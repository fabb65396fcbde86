// Package wait has a sleep that a context can end.
package wait

import (
	"context"
	"time"
)

// For sleeps for d, or until ctx ends. It returns the reason for which ctx has ended, if it has.
func For(ctx context.Context, d time.Duration) error {
	if d > 0 {
		select {
		case <-time.After(d):
		case <-ctx.Done():
		}
	}
	return context.Cause(ctx)
}
