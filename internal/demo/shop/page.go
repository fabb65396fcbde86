package shop

import (
	"io"
	"net/http"
)

// FrontPage is what a customer sees in a browser.
func (StandardRules) FrontPage() string {
	return `<!doctype html>
<html lang="en">
<title>Mug shop</title>
<h1>Mug shop</h1>
<p>The Mug, 12.50</p>
<label>Quantity <input id="quantity" value="1" size="3"></label>
<button id="more">One more</button>
<script>
  more.onclick = () => { quantity.value = quantity.value + 1; };
</script>
</html>
`
}

func (s *shop) showFrontPage(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	_, _ = io.WriteString(w, s.rules.FrontPage())
}
