package tui

import "strings"

// wrappedText is text broken into rows. It keeps only where each row starts, so
// that a very long output costs little more than its text.
type wrappedText struct {
	text   string
	starts []int32
}

// wrapText breaks s at spaces where it can, and anywhere where it cannot.
func wrapText(s string, width int) wrappedText {
	w := wrappedText{text: strings.TrimRight(displayable(s), " \n")}
	if w.text == "" {
		return w
	}
	width = max(width, 2)
	w.starts = append(make([]int32, 0, strings.Count(w.text, "\n")+1), 0)
	column := 0
	wordStart := 0
	wordColumn := 0
	for i, r := range w.text {
		if r == '\n' {
			w.starts = append(w.starts, int32(i+1))
			column = 0
			wordColumn = 0
			continue
		}
		size := runeWidth(r)
		if r != ' ' && column+size > width {
			// Moving a word down is worth it only if that leaves most of the row filled.
			if wordColumn > width/2 {
				w.starts = append(w.starts, int32(wordStart))
				column -= wordColumn
			} else {
				w.starts = append(w.starts, int32(i))
				column = 0
			}
			wordColumn = 0
		}
		column += size
		if r == ' ' {
			wordStart, wordColumn = i+1, column
		}
	}
	return w
}

func (w wrappedText) count() int { return len(w.starts) }

func (w wrappedText) bounds(row int) (start, end int) {
	if row+1 < len(w.starts) {
		return int(w.starts[row]), int(w.starts[row+1])
	}
	return int(w.starts[row]), len(w.text)
}

func (w wrappedText) row(row int) string {
	start, end := w.bounds(row)
	return strings.TrimRight(w.text[start:end], " \n")
}

// wrap gives s as rows of at most width.
func (t style) wrap(s string, width int) []line { return t.wrapAfter(nil, s, width) }

// wrapAfter is like wrap, but puts lead before the first row, and indents the others to match.
func (t style) wrapAfter(lead line, s string, width int) []line {
	w := wrapText(s, width-lead.width())
	rows := make([]line, w.count())
	for i := range rows {
		rows[i] = join(lead, t.of(w.row(i)))
		lead = spaces(lead.width())
	}
	return rows
}

// textBuilder builds the text of a pane from top to bottom, wrapping it to width.
type textBuilder struct {
	width int
	rows  []line
}

func (s *textBuilder) add(rows ...line) { s.rows = append(s.rows, rows...) }

func (s *textBuilder) text(t style, body string) { s.add(t.wrap(body, s.width)...) }

// item adds text that hangs after lead, such as a bullet. It adds nothing if there is no text.
func (s *textBuilder) item(lead line, t style, body string) {
	s.add(t.wrapAfter(lead, body, s.width)...)
}

// blankLine adds one empty row, unless the text is empty or already ends with one.
func (s *textBuilder) blankLine() {
	if len(s.rows) > 0 && s.rows[len(s.rows)-1] != nil {
		s.add(nil)
	}
}

func (s *textBuilder) heading(title string) {
	s.blankLine()
	s.add(heading.of(title))
}

// section adds a heading with its text, or nothing if there is no text.
func (s *textBuilder) section(title string, t style, body string) {
	if strings.TrimSpace(body) != "" {
		s.heading(title)
		s.text(t, body)
	}
}

func (s *textBuilder) bullets(title string, items []string) {
	if len(items) > 0 {
		s.heading(title)
	}
	for _, item := range items {
		s.item(dim.of("• "), plain, item)
	}
}

// keyValue adds a labelled value, or nothing if the value is empty.
func (s *textBuilder) keyValue(label, value string) {
	const labelWidth = 9
	s.item(dim.of(label).fit(labelWidth), plain, value)
}

// inline adds short parts side by side, on as many rows as they need.
func (s *textBuilder) inline(parts ...line) {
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

// limitRows keeps the first limit rows, and adds an ellipsis if there were more.
func limitRows(rows []line, limit int) []line {
	if len(rows) <= limit {
		return rows
	}
	return append(rows[:limit-1:limit-1], join(rows[limit-1], dim.of(" …")))
}
