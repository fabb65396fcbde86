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

const honeypotFilling = "proctor site check"

// concluded reports whether a probe got an answer that can be judged.
func (j *judge) concluded(check string, u weburl.URL, target string, a *answer) bool {
	if j.ctx.Err() != nil || a.throttled() || a.status == 0 && a.err == nil {
		j.coverage[check].Unverified = j.scope.short(u) + " could not be probed"
		return false
	}
	j.probed[j.identify(check, string(u), target)] = true
	return true
}

func (j *judge) checkForms() {
	forms := j.plan.Settings.Forms
	if len(forms) == 0 || j.plan.skips(Form) {
		j.coverage[Form].Skipped = "none is configured"
		return
	}
	j.coverage[Form].Checked = text.Count(len(forms), "form")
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
			filled[form.Honeypot], fields[form.Honeypot] = honeypotFilling, ""
			j.probeForm(form, filled, cmp.Or(form.HoneypotStatus, http.StatusOK), fault{
				severity: store.Error, target: "honeypot", title: "a post with the honeypot filled",
				hint: "Make the handler accept and drop a post whose " + form.Honeypot + " field is filled. If it validates first, or answers otherwise by design, set values or honeypot_status for this form.",
			})
		}
		if len(form.Required) == 0 {
			withoutRequired++ // An empty post may be valid here, and be stored.
			continue
		}
		j.probeForm(form, fields, cmp.Or(form.InvalidStatus, http.StatusUnprocessableEntity), fault{
			severity: store.Warning, target: "validation", title: "a post with its required fields empty",
			hint: "Make the handler refuse a post that lacks required fields. If it answers otherwise by design, set invalid_status for this form.",
		})
	}
	if withoutRequired > 0 {
		j.coverage[Form].Checked += fmt.Sprintf(" (no bad input went to %d, for which no field is set as required)", withoutRequired)
	}
}

func (j *judge) probeForm(form store.SiteForm, fields map[string]string, want int, f fault) {
	post := request{url: j.locate(form.Path), contentType: "application/json", keep: maxReplyBytes}
	if form.Encoding == "form" {
		values := url.Values{}
		for name, value := range fields {
			values.Set(name, value)
		}
		post.contentType, post.payload = "application/x-www-form-urlencoded", values.Encode()
	} else {
		payload, _ := json.Marshal(fields) // Strings always encode.
		post.payload = string(payload)
	}
	if !j.scope.internal(post.url) {
		j.coverage[Form].Unverified = form.Path + " is not on the site"
		return
	}
	a, _ := j.send(post)
	if j.concluded(Form, post.url, f.target, &a) && a.status != want {
		f.check, f.page, f.cause, f.symptom = Form, post.url, string(post.url)+f.target, a.symptom()
		f.title = fmt.Sprintf("Form %s %s for %s; expected %d", j.scope.short(post.url), &a, f.title, want)
		j.report(f)
	}
}

func (j *judge) checkHealth() {
	endpoints := j.plan.Settings.Health
	if len(endpoints) == 0 || j.plan.skips(Health) {
		j.coverage[Health].Skipped = "none is configured"
		return
	}
	type reply struct {
		last *resource
		body []byte
	}
	replies := map[weburl.URL]reply{}
	for _, endpoint := range endpoints {
		u := j.locate(endpoint.Path)
		r, asked := replies[u]
		if !asked {
			r.last, r.body = j.download(u, maxReplyBytes, nil)
			replies[u] = r
		}
		report := func(target, what, symptom string) {
			j.report(fault{
				check: Health, severity: store.Error, page: u, target: target, cause: string(u) + target, symptom: symptom,
				title: "Health endpoint " + j.scope.short(u) + " " + what,
				hint:  "Look at the service's log, and at what it depends on, for why it is not healthy.",
			})
		}
		switch {
		case !j.concluded(Health, u, "status", &r.last.answer):
		case !r.last.ok() || r.last.status != http.StatusOK:
			report("status", j.fate(u, r.last), r.last.symptom())
		case r.last.html() && strings.TrimSuffix(r.last.url.Path(), "/") != strings.TrimSuffix(u.Path(), "/"):
			// The 200 of a sign-in or maintenance page is not the endpoint's.
			report("status", "redirects to the page "+j.scope.short(r.last.url), r.last.symptom())
		case endpoint.Field != "" && j.concluded(Health, u, endpoint.Field, &r.last.answer):
			if fault := fieldFault(r.body, endpoint); fault != "" {
				report(endpoint.Field, fault, "")
			}
		}
	}
	j.coverage[Health].Checked = text.Count(len(replies), "endpoint")
}

func fieldFault(body []byte, endpoint store.SiteHealth) string {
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
