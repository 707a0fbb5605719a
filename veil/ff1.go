package veil

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/subtle"
	"encoding/binary"
	"math/bits"
	"sync"
)

const rounds = 10

// An ff1 is the cipher FF1 of NIST SP 800-38G for one key, tweak, radix and
// length. It takes a numeral string as the number that it spells.
//
// Each half of the string must stay below 2^32. Then all that changes between
// calls, the round and one half, lies in the last five bytes of the round
// function's input, so the CBC-MAC of the rest is computed once and a round
// costs one AES block.
type ff1 struct {
	block      cipher.Block
	moduli     [2]uint64 // radix^u and radix^v: the sizes of the left and right half
	last       [2]uint64 // the last block, with round and half at zero, XOR the MAC before it
	roundShift int       // where the round goes in last[1]; the half is below it
}

func newFF1(block cipher.Block, tweak []byte, radix, length int) ff1 {
	f := ff1{block: block, moduli: [2]uint64{1, 1}}
	for i := range length {
		f.moduli[1-i%2] *= uint64(radix) // an odd length makes the right half longer
	}
	halfBytes := (bits.Len64(f.moduli[1]-1) + 7) / 8
	f.roundShift = 8 * halfBytes

	// P and Q of the standard.
	input := []byte{1, 2, 1, byte(radix >> 16), byte(radix >> 8), byte(radix), rounds, byte(length / 2)}
	input = binary.BigEndian.AppendUint32(input, uint32(length))
	input = binary.BigEndian.AppendUint32(input, uint32(len(tweak)))
	input = append(input, tweak...)
	padding := -(len(tweak) + 1 + halfBytes) & (aes.BlockSize - 1)
	input = append(input, make([]byte, padding+1+halfBytes)...)

	mac := make([]byte, aes.BlockSize)
	for ; len(input) > aes.BlockSize; input = input[aes.BlockSize:] {
		subtle.XORBytes(mac, mac, input)
		block.Encrypt(mac, mac)
	}
	subtle.XORBytes(mac, mac, input)
	f.last = [2]uint64{binary.BigEndian.Uint64(mac), binary.BigEndian.Uint64(mac[8:])}
	return f
}

// scratch lends out blocks, since one on the stack would escape to the heap
// through the cipher.Block interface.
var scratch = sync.Pool{New: func() any { return new([aes.BlockSize]byte) }}

// round returns the round function's value, reduced to the half that it changes.
func (f *ff1) round(buf *[aes.BlockSize]byte, i int, half uint64) uint64 {
	binary.BigEndian.PutUint64(buf[:], f.last[0])
	binary.BigEndian.PutUint64(buf[8:], f.last[1]^uint64(i)<<f.roundShift^half)
	f.block.Encrypt(buf[:], buf[:])
	return reduce(binary.BigEndian.Uint64(buf[:]), f.moduli[i%2])
}

// reduce returns n mod m. For IDs m is a power of two, and a mask is faster
// than a division and takes the same time for every n.
func reduce(n, m uint64) uint64 {
	if m&(m-1) == 0 {
		return n & (m - 1)
	}
	return n % m
}

func (f *ff1) encrypt(n uint64) uint64 {
	buf := scratch.Get().(*[aes.BlockSize]byte)
	defer scratch.Put(buf)
	a, b := n/f.moduli[1], n%f.moduli[1]
	for i := range rounds {
		a, b = b, reduce(a+f.round(buf, i, b), f.moduli[i%2])
	}
	return a*f.moduli[1] + b
}

func (f *ff1) decrypt(n uint64) uint64 {
	buf := scratch.Get().(*[aes.BlockSize]byte)
	defer scratch.Put(buf)
	a, b := n/f.moduli[1], n%f.moduli[1]
	for i := rounds - 1; i >= 0; i-- {
		m := f.moduli[i%2]
		a, b = reduce(b+m-f.round(buf, i, a), m), a
	}
	return a*f.moduli[1] + b
}
