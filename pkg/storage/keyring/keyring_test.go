package keyring

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/shortfleet/shortfleet/pkg/shortcode"
	"github.com/shortfleet/shortfleet/pkg/storage/idrange"
	"github.com/shortfleet/shortfleet/pkg/storage/table"
	"github.com/shortfleet/shortfleet/pkg/storage/table/tabletest"
)

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newTestCodec(t *testing.T, hexByte string) *shortcode.Codec {
	t.Helper()
	codec, err := shortcode.New(strings.Repeat(hexByte, 32))
	requireNoError(t, err)
	return codec
}

func openWriterKeyring(t *testing.T, tables table.Driver, testClock *tabletest.Clock) *Keyring {
	t.Helper()
	k := New(tables, idrange.NewLedger(tables), testClock.NewProcessClock())
	requireNoError(t, k.SetCodeKey(t.Context(), newTestCodec(t, "5a")))
	return k
}

func rotateKey(t *testing.T, k *Keyring) {
	t.Helper()
	_, err := k.StartRotation(t.Context())
	requireNoError(t, err)
	requireNoError(t, k.CompleteRotation(t.Context(), false))
}

// mintCode returns the code of an ID in a new lease.
func mintCode(t *testing.T, k *Keyring) string {
	t.Helper()
	firstID, err := k.ledger.LeaseRange(t.Context(), idrange.TableCounter{Tables: k.tables})
	requireNoError(t, err)
	minter, err := k.GetMinter(t.Context())
	requireNoError(t, err)
	code, _ := minter.MintCode(firstID+1, 0)
	return code
}

func reserveCode(t *testing.T, k *Keyring, code string) CodeReservation {
	t.Helper()
	reservations := []CodeReservation{{Code: code, ChecksCaseVariants: true}}
	requireNoError(t, k.ReserveCodes(t.Context(), reservations))
	requireNoError(t, reservations[0].Err)
	return reservations[0]
}

// canMintCode reports whether the active generation would mint code if a writer leased its range next.
func canMintCode(t *testing.T, k *Keyring, code string) bool {
	t.Helper()
	snapshot, err := k.ReloadSnapshot(t.Context())
	requireNoError(t, err)
	minter, err := k.GetMinter(t.Context())
	requireNoError(t, err)
	id, _ := snapshot.GetCodec(snapshot.ActiveGeneration()).Decode(code)
	if _, isFree := minter.MintCode(id, len(code)); !isFree {
		return false
	}
	isInLedger := false
	requireNoError(t, k.ledger.ScanRanges(t.Context(), func(rangeNumbers []uint64) error {
		isInLedger = isInLedger || slices.Contains(rangeNumbers, id/idrange.IDsPerRange)
		return nil
	}))
	return !isInLedger
}

// scanHookDriver calls afterScan between a rotation's scan of the ledger and its activation.
type scanHookDriver struct {
	table.Driver
	afterScan func()
}

func (d scanHookDriver) ScanTable(ctx context.Context, partitionRange table.PartitionRange) ([]table.KeyedRow, error) {
	defer d.afterScan()
	return d.Driver.ScanTable(ctx, partitionRange)
}

func TestNoGenerationMintsACodeThatIsInUse(t *testing.T) {
	for seed := range uint64(10) {
		random, testClock := rand.New(rand.NewPCG(seed, 0)), tabletest.NewClock()
		tables := tabletest.OpenInMemory(t, testClock.Now)
		// These writers learn of a rotation only through their own leases and reservations.
		writers := []*Keyring{openWriterKeyring(t, tables, testClock), openWriterKeyring(t, tables, testClock), openWriterKeyring(t, tables, testClock)}
		var mintedCodes, aliases []string
		addCodes := func() {
			mintedCodes = append(mintedCodes, mintCode(t, writers[random.IntN(len(writers))]))
			alias := newTestCodec(t, "77").Encode(random.Uint64N(1<<47), 0)
			if reservation := reserveCode(t, writers[random.IntN(len(writers))], alias); !reservation.IsMinted && !reservation.IsVariantMinted {
				aliases = append(aliases, alias)
			}
		}
		rotator := openWriterKeyring(t, scanHookDriver{tables, addCodes}, testClock)
		observer := openWriterKeyring(t, tables, testClock)
		for generation := 1; generation <= 4; generation++ {
			addCodes()
			rotateKey(t, rotator)
			addCodes()
			for _, code := range slices.Concat(mintedCodes, aliases) {
				if canMintCode(t, observer, code) {
					t.Fatalf("seed %d: generation %d can mint %s again", seed, generation, code)
				}
			}
			for _, code := range mintedCodes {
				if !reserveCode(t, writers[random.IntN(len(writers))], code).IsMinted {
					t.Fatalf("seed %d: generation %d grants the minted code %s to an alias", seed, generation, code)
				}
			}
		}
		if !canMintCode(t, observer, "unusedCode") || len(aliases) < 10 {
			t.Errorf("seed %d: unused codes are excluded too; %d aliases were granted", seed, len(aliases))
		}
	}
}

func TestCodeOfEveryGenerationHasItsIDAmongTheCandidates(t *testing.T) {
	testClock := tabletest.NewClock()
	k := openWriterKeyring(t, tabletest.OpenInMemory(t, testClock.Now), testClock)
	idByCode := map[string]uint64{}
	for generation := 1; generation <= 8; generation++ {
		rotateKey(t, k)
		code := mintCode(t, k)
		idByCode[code], _ = k.Snapshot().GetCodec(generation).Decode(code)
	}
	for code, id := range idByCode {
		if candidates := k.Snapshot().AppendCandidateIDs(nil, code); !slices.Contains(candidates, id) || len(candidates) > 4 {
			t.Errorf("the candidates of %s are %v; expected %d and at most three more", code, candidates, id)
		}
	}
}

func TestEdgeReadsANewGenerationBeforeItMints(t *testing.T) {
	testClock := tabletest.NewClock()
	tables := tabletest.OpenInMemory(t, testClock.Now)
	writer, edge := openWriterKeyring(t, tables, testClock), New(tables, idrange.NewLedger(tables), testClock.NewProcessClock())
	requireNoError(t, edge.SetEdgeKey(t.Context(), newTestCodec(t, "5a").DeriveEdgeKey()))
	_, err := writer.StartRotation(t.Context())
	requireNoError(t, err)
	testClock.Advance(activationDelay - 100*time.Millisecond)
	snapshot, err := edge.GetCompleteSnapshot(t.Context())
	requireNoError(t, err)
	if snapshot.NewestGeneration() != 1 || snapshot.GetCodec(0) != nil {
		t.Errorf("the edge has generation %d; expected 1, and no code key", snapshot.NewestGeneration())
	}
}

func TestAnotherEdgeKeyCannotReadTheKeyring(t *testing.T) {
	testClock := tabletest.NewClock()
	tables := tabletest.OpenInMemory(t, testClock.Now)
	rotateKey(t, openWriterKeyring(t, tables, testClock))
	edge := New(tables, idrange.NewLedger(tables), testClock.NewProcessClock())
	if err := edge.SetEdgeKey(t.Context(), newTestCodec(t, "11").DeriveEdgeKey()); !errors.Is(err, ErrWrongEdgeKey) {
		t.Errorf("the error is %v; expected ErrWrongEdgeKey", err)
	}
}
