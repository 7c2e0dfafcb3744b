package keyring

import (
	"context"
	"fmt"

	"github.com/shortfleet/shortfleet/pkg/shortcode"
)

// ReplaceGenerations gives the keyring a new code key, and replaces the generations with one new active generation.
// It keeps generations that this code key can decrypt, so that an interrupted recovery resumes. No other process may use the tables.
func (k *Keyring) ReplaceGenerations(ctx context.Context, codeKeyCodec *shortcode.Codec) (err error) {
	if k.aead, err = codeKeyCodec.DeriveEdgeKey().NewAEAD(); err != nil {
		return err
	}
	k.codeKeyCodec = codeKeyCodec
	k.current.Store(&Snapshot{codecs: []*shortcode.Codec{codeKeyCodec}})
	k.minter.Store(nil)
	values, err := k.tables.Get(ctx, newKeyringRowKey())
	if err != nil {
		return fmt.Errorf("read the keyring: %w", err)
	}
	if _, decryptErr := k.decryptSnapshot(values[0]); decryptErr == nil {
		_, err = k.ReloadSnapshot(ctx)
		return err
	}
	_, err = k.swapKeyring(ctx, &Snapshot{value: values[0]}, storedKeyring{Generations: []storedGeneration{{Key: shortcode.GenerateKey()}}, Active: 1})
	return err
}

// ReserveStoredCodes prevents the generation of ReplaceGenerations, and so every later one, from minting codes.
// A range that was leased before the recovery needs no reservation: it is never leased again, and its writer has stopped.
func (k *Keyring) ReserveStoredCodes(ctx context.Context, codes []string) error {
	snapshot := k.Snapshot()
	var ids []uint64
	for _, code := range codes {
		if id, ok := snapshot.GetCodec(snapshot.ActiveGeneration()).Decode(code); ok {
			ids = append(ids, id)
		}
	}
	if len(ids) == 0 {
		return nil
	}
	for _, reservation := range k.ledger.ReserveRanges(ctx, ids) {
		if reservation.Err != nil {
			return fmt.Errorf("reserve the range of a stored code: %w", reservation.Err)
		}
	}
	return nil
}
