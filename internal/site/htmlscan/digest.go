package htmlscan

import (
	"bytes"
	"hash/maphash"
)

// maxDigestWords keeps the digest of a long page cheap. Beyond them, only the number of tags tells pages apart.
const maxDigestWords = 1000

// digest is the same for pages that differ only in words with a digit or a slash, as an address, a time and a request
// id have.
func digest(title string, body []byte) uint64 {
	return maphash.Comparable(hashSeed,
		[...]uint64{hashWords([]byte(title)), hashWords(body), uint64(bytes.Count(body, []byte("<")))})
}

// hashWords is FNV-1a over the words that have neither a digit nor a slash.
func hashWords(text []byte) uint64 {
	const offset, prime = 14695981039346656037, 1099511628211
	// kept is the hash up to the last word that counts, and sum also has the word that is being read.
	var kept, sum uint64 = offset, offset
	varies := false
	words := 0
	for _, c := range text {
		switch {
		case '/' <= c && c <= '9':
			varies = true
			sum = kept
		case c <= ' ' || c == '<' || c == '>' || c == '"' || c == '\'':
			if sum != kept {
				words++
			}
			if words == maxDigestWords {
				return sum
			}
			varies = false
			kept = sum
		case !varies:
			sum = (sum ^ uint64(c)) * prime
			// Chinese and Japanese have no spaces, so a number must not take the sentence before it along.
			if c >= 0x80 {
				kept = sum
			}
		}
	}
	return sum
}
