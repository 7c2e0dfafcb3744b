package shortcode

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/subtle"
	"encoding/binary"
	"math/bits"
)

const roundCount = 10

// ff1 is the format-preserving cipher of NIST SP 800-38G, for strings of one length and one tweak.
// A string is handled as the values of its two halves, each of which must be below 2^63.
type ff1 struct {
	block cipher.Block
	// moduli are radix^u and radix^v, for the left and the right half.
	moduli [2]uint64
	// halfBytes is the standard's b: the length of a half in Q.
	halfBytes int
	// lastBlock is the CBC-MAC state XORed with the last block of Q, without its round number and half.
	lastBlock [aes.BlockSize]byte
}

func newFF1(block cipher.Block, radix uint64, length int, tweak []byte) ff1 {
	f := ff1{block: block, moduli: [2]uint64{computePower(radix, length/2), computePower(radix, length-length/2)}}
	f.halfBytes = (bits.Len64(f.moduli[1]-1) + 7) / 8

	input := []byte{1, 2, 1, byte(radix >> 16), byte(radix >> 8), byte(radix), roundCount, byte(length / 2)}
	input = binary.BigEndian.AppendUint32(input, uint32(length))
	input = binary.BigEndian.AppendUint32(input, uint32(len(tweak)))
	input = append(input, tweak...)
	input = append(input, make([]byte, (-len(tweak)-f.halfBytes-1)&15+1+f.halfBytes)...)
	for {
		subtle.XORBytes(f.lastBlock[:], f.lastBlock[:], input[:aes.BlockSize])
		if input = input[aes.BlockSize:]; len(input) == 0 {
			return f
		}
		block.Encrypt(f.lastBlock[:], f.lastBlock[:])
	}
}

// computeRound is the Feistel function, reduced by the round's modulus. scratch saves one allocation per round.
func (f *ff1) computeRound(scratch *[aes.BlockSize]byte, round int, half uint64) uint64 {
	*scratch = f.lastBlock
	binary.BigEndian.PutUint64(scratch[8:], binary.BigEndian.Uint64(scratch[8:])^half)
	scratch[aes.BlockSize-1-f.halfBytes] ^= byte(round)
	f.block.Encrypt(scratch[:], scratch[:])

	// The standard takes the first 8 bytes for halves of up to 4 bytes, and the first 12 above that.
	modulus, high := f.moduli[round%2], binary.BigEndian.Uint64(scratch[:8])
	if f.halfBytes <= 4 {
		return high % modulus
	}
	return bits.Rem64(high>>32, high<<32|uint64(binary.BigEndian.Uint32(scratch[8:])), modulus)
}

func (f *ff1) encrypt(a, b uint64) (uint64, uint64) {
	var scratch [aes.BlockSize]byte
	for i := range roundCount {
		a, b = b, reduceSum(a+f.computeRound(&scratch, i, b), f.moduli[i%2])
	}
	return a, b
}

func (f *ff1) decrypt(a, b uint64) (uint64, uint64) {
	var scratch [aes.BlockSize]byte
	for i := roundCount - 1; i >= 0; i-- {
		modulus := f.moduli[i%2]
		a, b = reduceSum(b+modulus-f.computeRound(&scratch, i, a), modulus), a
	}
	return a, b
}

// reduceSum is sum % modulus without a division, for a sum below twice the modulus. The subtraction wraps around if sum is smaller.
func reduceSum(sum, modulus uint64) uint64 { return min(sum, sum-modulus) }

func computePower(base uint64, exponent int) uint64 {
	result := uint64(1)
	for range exponent {
		result *= base
	}
	return result
}
