package audit

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math/big"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/proctor-qa/proctor/internal/site/weburl"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/store"
)

const honeypotValue = "proctor site check"

// markProbed reports whether a probe got a usable answer, and records it as probed or its check as unverified.
func (au *auditor) markProbed(check string, u weburl.URL, target string, a *answer) bool {
	if au.ctx.Err() != nil || a.throttled() || a.status == 0 && a.err == nil {
		au.coverage[check].Unverified = au.scope.short(u) + " could not be probed"
		return false
	}
	au.probed[au.findingID(check, string(u), target)] = true
	return true
}

func (au *auditor) checkForms() {
	forms := au.options.Settings.Forms
	if len(forms) == 0 || au.options.skips(Form) {
		au.coverage[Form].Skipped = "none is configured"
		return
	}
	au.coverage[Form].Checked = text.Count(len(forms), "form")
	var withoutRequired int
	for _, form := range forms {
		// Required fields stay empty unless the user gave values: a form whose
		// honeypot is broken would store a post that looks real.
		fields := map[string]string{}
		for _, name := range form.Required {
			fields[name] = ""
		}
		if form.Honeypot != "" {
			filled := maps.Clone(fields)
			maps.Copy(filled, form.Values)
			filled[form.Honeypot] = honeypotValue
			fields[form.Honeypot] = ""
			au.probeForm(form, filled, cmp.Or(form.HoneypotStatus, http.StatusOK), draft{
				severity: store.Error, target: "honeypot", title: "a post with the honeypot filled",
				hint: "Make the handler accept and drop a post whose " + form.Honeypot +
					" field is filled. If it validates first, or answers otherwise by design, set values or honeypot_status for this form.",
			})
		}
		if len(form.Required) == 0 {
			withoutRequired++ // An empty post may be valid here, and be stored.
			continue
		}
		au.probeForm(form, fields, cmp.Or(form.InvalidStatus, http.StatusUnprocessableEntity), draft{
			severity: store.Warning,
			target:   "validation",
			title:    "a post with its required fields empty",
			hint:     "Make the handler refuse a post that lacks required fields. If it answers otherwise by design, set invalid_status for this form.",
		})
	}
	if withoutRequired > 0 {
		au.coverage[Form].Checked += fmt.Sprintf(" (no bad input went to %d, for which no field is set as required)",
			withoutRequired)
	}
}

func (au *auditor) probeForm(form store.SiteForm, fields map[string]string, want int, f draft) {
	post := request{url: au.resolve(form.Path), contentType: "application/json", keepBytes: maxReplyBytes}
	if form.Encoding == "form" {
		values := url.Values{}
		for name, value := range fields {
			values.Set(name, value)
		}
		post.contentType = "application/x-www-form-urlencoded"
		post.payload = values.Encode()
	} else {
		payload, _ := json.Marshal(fields) // Strings always encode.
		post.payload = string(payload)
	}
	if !au.scope.internal(post.url) {
		au.coverage[Form].Unverified = form.Path + " is not on the site"
		return
	}
	a, _ := au.send(post)
	if au.markProbed(Form, post.url, f.target, &a) && a.status != want {
		f.check = Form
		f.page = post.url
		f.cause = string(post.url) + f.target
		f.symptom = a.symptom()
		f.title = fmt.Sprintf("Form %s %s for %s; expected %d", au.scope.short(post.url), &a, f.title, want)
		au.report(f)
	}
}

func (au *auditor) checkHealth() {
	endpoints := au.options.Settings.Health
	if len(endpoints) == 0 || au.options.skips(Health) {
		au.coverage[Health].Skipped = "none is configured"
		return
	}
	type reply struct {
		last *resource
		body []byte
	}
	replies := map[weburl.URL]reply{}
	for _, endpoint := range endpoints {
		u := au.resolve(endpoint.Path)
		r, asked := replies[u]
		if !asked {
			r.last, r.body = au.download(u, maxReplyBytes, nil)
			replies[u] = r
		}
		report := func(target, what, symptom string) {
			au.report(draft{
				check: Health, severity: store.Error, page: u, target: target, cause: string(u) + target, symptom: symptom,
				title: "Health endpoint " + au.scope.short(u) + " " + what,
				hint:  "Look at the service's log, and at what it depends on, for why it is not healthy.",
			})
		}
		switch {
		case !au.markProbed(Health, u, "status", &r.last.answer):
		case !r.last.ok() || r.last.status != http.StatusOK:
			report("status", au.describeAnswer(u, r.last), r.last.symptom())
		case r.last.html() && strings.TrimSuffix(r.last.url.Path(), "/") != strings.TrimSuffix(u.Path(), "/"):
			// The 200 of a sign-in or maintenance page is not the endpoint's.
			report("status", "redirects to the page "+au.scope.short(r.last.url), r.last.symptom())
		case endpoint.Field != "" && au.markProbed(Health, u, endpoint.Field, &r.last.answer):
			if fault := fieldMismatch(r.body, endpoint); fault != "" {
				report(endpoint.Field, fault, "")
			}
		}
	}
	au.coverage[Health].Checked = text.Count(len(replies), "endpoint")
}

func fieldMismatch(body []byte, endpoint store.SiteHealth) string {
	body = bytes.TrimPrefix(body, []byte("\uFEFF"))
	if !json.Valid(body) {
		return "does not answer with JSON of at most " + text.Size(maxReplyBytes)
	}
	raw, found := jsonField(body, endpoint.Field)
	if !found {
		return "has no field " + endpoint.Field
	}
	value := string(raw)
	if raw[0] == '"' {
		_ = json.Unmarshal(raw, &value) // The whole is valid.
	} else if sameNumber(value, endpoint.Equals) {
		return ""
	}
	if value == endpoint.Equals {
		return ""
	}
	return fmt.Sprintf("has %s = %s; expected %s", endpoint.Field, quote(string(raw)), endpoint.Equals)
}

func sameNumber(a, b string) bool {
	const bits = 256
	x, _, errX := big.ParseFloat(a, 10, bits, big.ToNearestEven)
	y, _, errY := big.ParseFloat(b, 10, bits, big.ToNearestEven)
	return errX == nil && errY == nil && x.Cmp(y) == 0
}

// jsonField follows a dotted path through objects and arrays. A key may itself hold dots.
func jsonField(raw json.RawMessage, path string) (json.RawMessage, bool) {
	var members map[string]json.RawMessage
	var items []json.RawMessage
	if json.Unmarshal(raw, &items) == nil {
		members = map[string]json.RawMessage{}
		for i, item := range items {
			members[strconv.Itoa(i)] = item
		}
	} else if json.Unmarshal(raw, &members) != nil {
		return nil, false
	}
	if value, found := members[path]; found {
		return value, true
	}
	for _, key := range slices.Sorted(maps.Keys(members)) {
		if rest, within := strings.CutPrefix(path, key+"."); within {
			if value, found := jsonField(members[key], rest); found {
				return value, true
			}
		}
	}
	return nil, false
}
