package redact

import (
	"os"
	"strings"

	"github.com/proctor-qa/proctor/internal/lazy"
)

// This is the one vocabulary that decides which names hold secrets.
var (
	// secretEndings end a sensitive name, with or without a word break: PGPASSWORD, csrftoken.
	secretEndings = byLastLetter(`password passwd passphrase passcode secret token credential credentials
		authorization cookie apikey secretkey privatekey accesskey accountkey authkey signingkey encryptionkey
		licensekey masterkey sessionkey subscriptionkey sessionid sessid cardnumber customheaders`)
	// hintEndings end a name that may hold a secret. Each may be written as one word or two.
	hintEndings = byLastLetter(
		`passwords secrets tokens cookies creds license licence signature webhook webhookurl secretid
		recoverycode backupcode invitecode resetcode accesscode authcode recoverycodes backupcodes`,
	)
	roles = roleTable(map[wordRole]string{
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

// A wordRole is what one word of a name implies about the name's value.
type wordRole int

const (
	secretWord wordRole = iota + 1
	// A qualifiedWord counts only after another word: DB_PASS is a secret, "PASS" and PWD are not.
	qualifiedWord
	// A keyWord ends the name of a secret variable, such as STRIPE_KEY. In data it is only a hint.
	keyWord
	hintWord
	// A neutralWord at the end is ignored: DB_PASSWORD_PROD is as sensitive as DB_PASSWORD.
	neutralWord
	// A describingWord at the end means that the value only describes a secret: token_type, PASSWORD_FILE.
	describingWord
	// A plainKeyWord before "key" means that the key is not a secret: SORT_KEY.
	plainKeyWord
)

// sensitivity is how likely a name is to hold a secret.
type sensitivity int

const (
	plainName sensitivity = iota
	// A hintedSecret name holds a secret if the value looks random: stripeKey, session.
	hintedSecret
	// A likelySecret name holds one unless the value is short or a path: STRIPE_KEY, passwordOfAdmin.
	likelySecret
	certainSecret
)

// minGuessLength keeps words such as "none" and placeholders such as "test" from being masked, which would damage
// evidence.
const minGuessLength = 8

// SensitiveName reports whether a field, header or variable of this name holds
// a secret whatever its value. The end of the name decides: api_token does, token_type does not.
func SensitiveName(name string) bool { return sensitivityOf(name) == certainSecret }

// SuggestsSecret reports whether a name may well hold a secret, as X-Auth and STRIPE_KEY do.
func SuggestsSecret(name string) bool { return sensitivityOf(name) != plainName }

// SecretVariable reports whether a variable that was not declared a secret looks like one, by its name and value.
func SecretVariable(name, value string) bool {
	if len(value) < minGuessLength || !sensitivityOf(name).isSecret(name, value) {
		return false
	}
	if !strings.Contains(value, "/") {
		return true
	}
	// The path of an existing file, such as a key's, is not a secret.
	_, err := os.Stat(value)
	return err != nil
}

// LikelySecret reports whether value is KeyLike, and the text around it, such as a selector or a line of code, has a
// word that suggests a secret anywhere in it.
func LikelySecret(around, value string) bool {
	return KeyLike(value) && sensitivityOfWords(appendWords(nil, around)) != plainName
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

// HoldsSecrets reports whether the strings in an object or a call of this name are usually credentials.
func HoldsSecrets(name string) bool { return secretHolders().MatchString(name) }

// LooksLikeName reports whether name is a variable's name, and not a secret that was given in its place. A name that
// is not in capitals must say what it holds, as db_password and api_url do.
func LooksLikeName(name string) bool {
	hasDigit := strings.ContainsAny(name, "0123456789")
	switch {
	case name == "", isDigit(name[0]), skip(name, 0, func(c byte) bool { return isAlnum(c) || c == '_' }) < len(name):
		return false
	case isVariableStyle(name):
		return !hasDigit || SensitiveName(name) || strings.Contains(name, "_") && !looksRandom(name)
	}
	words := appendWords(nil, name)
	return !hasDigit && !looksRandom(name) &&
		(len(words) > 1 && (SuggestsSecret(name) || describesSecret(name)) || name == "token" || name == "password")
}

// LooksLikeValue reports whether text that was given as a name is almost certainly a credential.
func LooksLikeValue(name string) bool {
	return looksRandom(name) && !SensitiveName(name) && !describesSecret(name) || len(findShapes(name)) > 0
}

// isSecret reports whether value is a secret, under a name of this sensitivity.
func (w sensitivity) isSecret(name, value string) bool {
	switch {
	case w == certainSecret, w != plainName && looksRandom(value):
		return true
	case w == likelySecret && isVariableStyle(name):
		return len(value) >= minGuessLength && !isLocation(value)
	}
	return w == likelySecret && KeyLike(value)
}

func sensitivityOf(name string) sensitivity {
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
		return certainSecret
	case last == describingWord && !hintEndings.matches(words):
		return plainName
	case last == keyWord && n > 1 && roles[words[n-2]] == plainKeyWord:
		return plainName
	case last == keyWord && n > 1 && isVariableStyle(name):
		return likelySecret
	case name == "key", name == "keys":
		return plainName // In data, a plain "key" is an id.
	}
	return sensitivityOfWords(words)
}

// sensitivityOfWords rates a list of words, in which a sensitive one counts in any position.
func sensitivityOfWords(words []string) (w sensitivity) {
	for i, word := range words {
		if endsInSecret(words[:i+1]) {
			return likelySecret
		}
		if r := roles[word]; r == keyWord || r == hintWord || r == qualifiedWord ||
			hintEndings.matches(words[:i+1]) || startsWithSecretWord(word) {
			w = hintedSecret
		}
	}
	return w
}

// startsWithSecretWord recognises words that were run together, such as passwordfield.
func startsWithSecretWord(word string) bool {
	return strings.HasPrefix(word, "passw") || strings.HasPrefix(word, "secret") || strings.HasPrefix(word, "token")
}

func endsInSecret(words []string) bool {
	last := roles[words[len(words)-1]]
	return last == secretWord || last == qualifiedWord && len(words) > 1 || secretEndings.matches(words)
}

func isVariableStyle(name string) bool {
	return !strings.ContainsAny(name, "abcdefghijklmnopqrstuvwxyz")
}

// endingTable indexes endings by their last letter. That is for speed: a name is rated at every colon of all output.
type endingTable [26][]string

func byLastLetter(list string) (e endingTable) {
	for ending := range strings.FieldsSeq(list) {
		i := ending[len(ending)-1] - 'a'
		e[i] = append(e[i], ending)
	}
	return e
}

// matches reports whether the last word, or the last two joined, has one of the endings.
func (e *endingTable) matches(words []string) bool {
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

func roleTable(lists map[wordRole]string) map[string]wordRole {
	table := map[string]wordRole{}
	for r, list := range lists {
		for word := range strings.FieldsSeq(list) {
			table[word] = r
		}
	}
	return table
}

// appendWords splits a name at punctuation, digits and camel-case humps, in lower case.
func appendWords(words []string, name string) []string {
	for i := 0; i < len(name); {
		end := skip(name, skip(name, i, isUpper), isLower)
		if end == i {
			i++
			continue
		}
		words = append(words, strings.ToLower(name[i:end]))
		i = end
	}
	return words
}
