package store

import "context"

// ReserveFunc adds byteCount to the memory that is reserved for a request. It may wait, and its error ends the query.
type ReserveFunc func(ctx context.Context, byteCount int) error

func skipReservation(context.Context, int) error { return nil }

// reservation is the memory that one query has reserved.
type reservation struct {
	reserveMemory ReserveFunc
	reservedBytes int
}

// growTo raises the reservation to totalBytes, unless it is already that large.
func (r *reservation) growTo(ctx context.Context, totalBytes int) error {
	if totalBytes <= r.reservedBytes {
		return nil
	}
	if err := r.reserveMemory(ctx, totalBytes-r.reservedBytes); err != nil {
		return err
	}
	r.reservedBytes = totalBytes
	return nil
}
