package text

import "bytes"

// LimitedBuffer is a writer that keeps the first Limit bytes and drops the rest.
type LimitedBuffer struct {
	Limit int
	// Cut is set once something has been dropped.
	Cut  bool
	kept []byte
}

func (c *LimitedBuffer) Write(p []byte) (int, error) {
	room := c.Limit - len(c.kept)
	c.Cut = c.Cut || len(p) > room
	c.kept = append(c.kept, p[:min(room, len(p))]...)
	return len(p), nil
}

// String returns what was kept. If some was dropped, it ends at the last white space, because the first half of a
// secret would not be recognised and masked.
func (c *LimitedBuffer) String() string {
	if end := bytes.LastIndexAny(c.kept, " \t\n"); c.Cut && end >= 0 {
		return string(c.kept[:end+1])
	}
	return string(c.kept)
}
