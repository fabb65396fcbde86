package redact

import (
	"os"
	"strings"

	"github.com/proctor-qa/proctor/internal/lazy"
)

// This file is the one vocabulary of names under which secrets are kept.
var (
	// secretEndings end a sensitive name, with or without a word break: PGPASSWORD, csrftoken.
	secretEndings = byLastLetter(`password passwd passphrase passcode secret token credential credentials
		authorization cookie apikey secretkey privatekey accesskey accountkey authkey signingkey encryptionkey
		licensekey masterkey sessionkey subscriptionkey sessionid sessid cardnumber customheaders`)
	// hintEndings may stand for a secret, in one word or two.
	hintEndings = byLastLetter(`passwords secrets tokens cookies creds license licence signature webhook webhookurl secretid
		recoverycode backupcode invitecode resetcode accesscode authcode recoverycodes backupcodes`)
	roles = roleTable(map[role]string{
		secretWord:    `jwt otp totp cvv cvc ssn`,
		qualifiedWord: `pass pwd pw`,
		keyWord:       `key keys pat auth salt pepper pin dsn creds mnemonic bearer`,
		hintWord:      `sig session sid bypass hmac`,
		neutralWord: `confirm confirmation hash base value b hex
			prod production staging stage dev development qa uat live local old new current previous`,
		describingWord: `type kind name label id ids file files path dir sock socket url uri endpoint address host hostname server domain port
			user username email database db count length size limit max min ttl age lifetime timeout expiry expires expiration at
			days hours minutes seconds ms enabled required mode method policy provider strategy driver backend store format version
			algorithm alg issuer audience scope scopes region arn prefix header field param hint prompt message error status fingerprint`,
		plainKeyWord: `public publishable sort cache foreign partition idempotency object routing config issue translation row order`,
	})
	secretHolders = lazy.Regexp(`(?i)headers$|^env$|credentials$|cookies$|log_?in|sign_?in|authenticate`)
)

// A role is what a word says of the name that it is in.
type role int

const (
	secretWord role = iota + 1
	// A qualifiedWord counts only after another word: DB_PASS is a secret, "PASS" and PWD are not.
	qualifiedWord
	// A keyWord ends the name of a secret variable, such as STRIPE_KEY. In data it is only a hint.
	keyWord
	hintWord
	// A neutralWord at the end leaves the name as sensitive as it was: DB_PASSWORD_PROD.
	neutralWord
	// A describingWord at the end makes it a fact about a secret: token_type, PASSWORD_FILE.
	describingWord
	// A plainKeyWord before "key" makes it no secret: SORT_KEY.
	plainKeyWord
)

// A weight is how much a name says of its value.
type weight int

const (
	plainName weight = iota
	// hinted names hold a secret if the value looks random: stripeKey, session.
	hinted
	// likely names hold one unless the value is short or a path: STRIPE_KEY, passwordOfAdmin.
	likely
	certain
)

// shortestGuess keeps words such as "none" and stand-ins such as "test" from
// being masked, which would wreck evidence.
const shortestGuess = 8

// SensitiveName reports whether a field, header or variable of this name holds
// a secret whatever its value. The end of the name decides: api_token does, token_type does not.
func SensitiveName(name string) bool { return weigh(name) == certain }

// SuggestsSecret reports whether a name may well hold a secret, as X-Auth and STRIPE_KEY do.
func SuggestsSecret(name string) bool { return weigh(name) != plainName }

// SecretVariable reports whether a named value that nobody declared a secret looks like one.
func SecretVariable(name, value string) bool {
	if len(value) < shortestGuess || !weigh(name).holds(name, value) {
		return false
	}
	if !strings.Contains(value, "/") {
		return true
	}
	// The path of a key is no secret.
	_, err := os.Stat(value)
	return err != nil
}

// LikelySecret is for a key-like value with text around it, such as a selector or a line
// of code. Any word of the vocabulary counts, wherever it stands.
func LikelySecret(around, value string) bool {
	return KeyLike(value) && weighWords(appendWords(nil, around)) != plainName
}

// MentionsSecret reports whether a selector or a line of code has a sensitive name in it.
func MentionsSecret(s string) bool {
	words := appendWords([]string{"field"}, s)
	for i := 1; i < len(words); i++ {
		if endsInSecret(words[:i+1]) || words[i] == "pin" {
			return true
		}
	}
	return false
}

// HoldsSecrets reports whether the strings in an object or a call of this name are credentials more often than not.
func HoldsSecrets(name string) bool { return secretHolders().MatchString(name) }

// LooksLikeName tells the name of a variable from a secret that was given in its place.
// A name that is not in capitals has to say what it holds, as db_password and api_url do.
func LooksLikeName(name string) bool {
	hasDigit := strings.ContainsAny(name, "0123456789")
	switch {
	case name == "", isDigit(name[0]), skip(name, 0, func(c byte) bool { return isAlnum(c) || c == '_' }) < len(name):
		return false
	case isVariableStyle(name):
		return !hasDigit || SensitiveName(name) || strings.Contains(name, "_") && !random(name)
	}
	words := appendWords(nil, name)
	return !hasDigit && !random(name) && (len(words) > 1 && (SuggestsSecret(name) || describes(name)) || name == "token" || name == "password")
}

// LooksLikeValue reports whether text that stands in place of a name is surely a credential.
func LooksLikeValue(name string) bool {
	return random(name) && !SensitiveName(name) && !describes(name) || len(findShapes(name)) > 0
}

func (w weight) holds(name, value string) bool {
	switch {
	case w == certain, w != plainName && random(value):
		return true
	case w == likely && isVariableStyle(name):
		return len(value) >= shortestGuess && !isLocation(value)
	}
	return w == likely && KeyLike(value)
}

func weigh(name string) weight {
	var buffer [8]string
	words := appendWords(buffer[:0], name)
	if len(words) == 0 {
		return plainName
	}
	last := roles[words[len(words)-1]]
	for len(words) > 1 && last == neutralWord {
		words = words[:len(words)-1]
		last = roles[words[len(words)-1]]
	}
	n := len(words)
	switch {
	case endsInSecret(words):
		return certain
	case last == describingWord && !hintEndings.end(words):
		return plainName
	case last == keyWord && n > 1 && roles[words[n-2]] == plainKeyWord:
		return plainName
	case last == keyWord && n > 1 && isVariableStyle(name):
		return likely
	case name == "key", name == "keys":
		return plainName // In data, that is an id.
	}
	return weighWords(words)
}

// weighWords weighs words wherever they stand.
func weighWords(words []string) (w weight) {
	for i, word := range words {
		if endsInSecret(words[:i+1]) {
			return likely
		}
		if r := roles[word]; r == keyWord || r == hintWord || r == qualifiedWord || hintEndings.end(words[:i+1]) || startsAsSecret(word) {
			w = hinted
		}
	}
	return w
}

// startsAsSecret is for words that were run together, such as passwordfield.
func startsAsSecret(word string) bool {
	return strings.HasPrefix(word, "passw") || strings.HasPrefix(word, "secret") || strings.HasPrefix(word, "token")
}

func endsInSecret(words []string) bool {
	last := roles[words[len(words)-1]]
	return last == secretWord || last == qualifiedWord && len(words) > 1 || secretEndings.end(words)
}

func isVariableStyle(name string) bool {
	return !strings.ContainsAny(name, "abcdefghijklmnopqrstuvwxyz")
}

// endings are sorted by their last letter, since a name is weighed at every colon of every output.
type endings [26][]string

func byLastLetter(list string) (e endings) {
	for ending := range strings.FieldsSeq(list) {
		i := ending[len(ending)-1] - 'a'
		e[i] = append(e[i], ending)
	}
	return e
}

// end reports whether the last word, or the last two as one, have one of the endings.
func (e *endings) end(words []string) bool {
	n := len(words)
	last := words[n-1]
	for _, ending := range e[last[len(last)-1]-'a'] {
		if strings.HasSuffix(last, ending) {
			return true
		}
		if first, fits := strings.CutSuffix(ending, last); fits && n > 1 && strings.HasSuffix(words[n-2], first) {
			return true
		}
	}
	return false
}

func roleTable(lists map[role]string) map[string]role {
	table := map[string]role{}
	for r, list := range lists {
		for word := range strings.FieldsSeq(list) {
			table[word] = r
		}
	}
	return table
}

func wordSet(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

// appendWords splits a name at punctuation, digits and camel-case humps, in lower case.
func appendWords(words []string, name string) []string {
	isUpper := func(c byte) bool { return 'A' <= c && c <= 'Z' }
	isLower := func(c byte) bool { return 'a' <= c && c <= 'z' }
	for i := 0; i < len(name); {
		end := skip(name, skip(name, i, isUpper), isLower)
		if end == i {
			i++
			continue
		}
		words, i = append(words, strings.ToLower(name[i:end])), end
	}
	return words
}
