package tui

import "strings"

// wrapped is text broken into rows. It keeps only where each row starts, so
// that a very long output costs little more than its text.
type wrapped struct {
	text   string
	starts []int32
}

// wrapText breaks s at spaces where it can, and anywhere where it cannot.
func wrapText(s string, width int) wrapped {
	w := wrapped{text: strings.TrimRight(displayable(s), " \n")}
	if w.text == "" {
		return w
	}
	width = max(width, 2)
	w.starts = append(make([]int32, 0, strings.Count(w.text, "\n")+1), 0)
	column, wordStart, wordColumn := 0, 0, 0
	for i, r := range w.text {
		if r == '\n' {
			w.starts, column, wordColumn = append(w.starts, int32(i+1)), 0, 0
			continue
		}
		size := runeWidth(r)
		if r != ' ' && column+size > width {
			// Moving a word down is worth it only if that leaves most of the row filled.
			if wordColumn > width/2 {
				w.starts, column = append(w.starts, int32(wordStart)), column-wordColumn
			} else {
				w.starts, column = append(w.starts, int32(i)), 0
			}
			wordColumn = 0
		}
		if column += size; r == ' ' {
			wordStart, wordColumn = i+1, column
		}
	}
	return w
}

func (w wrapped) count() int { return len(w.starts) }

func (w wrapped) bounds(row int) (start, end int) {
	if row+1 < len(w.starts) {
		return int(w.starts[row]), int(w.starts[row+1])
	}
	return int(w.starts[row]), len(w.text)
}

func (w wrapped) row(row int) string {
	start, end := w.bounds(row)
	return strings.TrimRight(w.text[start:end], " \n")
}

// wrap gives s as rows of at most width.
func (t tone) wrap(s string, width int) []line { return t.hang(nil, s, width) }

// hang is wrap with lead before the first row, and the others indented to match.
func (t tone) hang(lead line, s string, width int) []line {
	w := wrapText(s, width-lead.width())
	rows := make([]line, w.count())
	for i := range rows {
		rows[i] = join(lead, t.of(w.row(i)))
		lead = spaces(lead.width())
	}
	return rows
}

// sheet builds the text of a pane from top to bottom.
type sheet struct {
	width int
	rows  []line
}

func (s *sheet) add(rows ...line) { s.rows = append(s.rows, rows...) }

func (s *sheet) text(t tone, body string) { s.add(t.wrap(body, s.width)...) }

func (s *sheet) item(lead line, t tone, body string) { s.add(t.hang(lead, body, s.width)...) }

// gap leaves one empty row, unless there is one already or nothing above.
func (s *sheet) gap() {
	if len(s.rows) > 0 && s.rows[len(s.rows)-1] != nil {
		s.add(nil)
	}
}

func (s *sheet) heading(title string) {
	s.gap()
	s.add(heading.of(title))
}

// section is a heading with its text, or nothing if there is no text.
func (s *sheet) section(title string, t tone, body string) {
	if strings.TrimSpace(body) != "" {
		s.heading(title)
		s.text(t, body)
	}
}

func (s *sheet) bullets(title string, items []string) {
	if len(items) > 0 {
		s.heading(title)
	}
	for _, item := range items {
		s.item(dim.of("• "), plain, item)
	}
}

// fact is a labelled value, or nothing if there is no value.
func (s *sheet) fact(label, value string) {
	const labelWidth = 9
	s.item(dim.of(label).fit(labelWidth), plain, value)
}

// chips lays short parts side by side, on as many rows as they need.
func (s *sheet) chips(parts ...line) {
	var row line
	for _, part := range parts {
		if longer := joinWith(" · ", row, part); longer.width() <= s.width || row == nil {
			row = longer
		} else {
			s.add(row)
			row = part
		}
	}
	if row != nil {
		s.add(row)
	}
}

// atMost keeps the first limit rows, and shows that there were more.
func atMost(rows []line, limit int) []line {
	if len(rows) <= limit {
		return rows
	}
	return append(rows[:limit-1:limit-1], join(rows[limit-1], dim.of(" …")))
}
