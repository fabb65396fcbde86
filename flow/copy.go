package flow

import (
	"encoding/json"
	"reflect"
	"strings"
)

// Clone returns a copy that shares no memory with f.
func (f Flow) Clone() Flow { return clone(f) }

// Equal reports whether two flows have the same content. An empty list equals a nil one.
func (f Flow) Equal(other Flow) bool {
	return len(f.Steps) == len(other.Steps) && compactJSON(f) == compactJSON(other)
}

// Masked returns a copy with every string except the ids passed through mask.
func (f Flow) Masked(mask func(string) string) Flow { return mapStrings(f, mask) }

func clone[T any](value T) T { return mapStrings(value, nil) }

// mapStrings returns a deep copy with each string passed through change, unless change is nil. Fields tagged mask:"-"
// are ids, and are copied unchanged.
func mapStrings[T any](value T, change func(string) string) T {
	deepCopyInPlace(reflect.ValueOf(&value).Elem(), change)
	return value
}

// deepCopyInPlace replaces everything that v points to with a copy, and applies change to the strings.
func deepCopyInPlace(v reflect.Value, change func(string) string) {
	if v.IsZero() {
		return
	}
	switch v.Kind() {
	case reflect.String:
		if change != nil {
			v.SetString(change(v.String()))
		}
	case reflect.Pointer:
		copied := reflect.New(v.Type().Elem())
		copied.Elem().Set(v.Elem())
		deepCopyInPlace(copied.Elem(), change)
		v.Set(copied)
	case reflect.Slice:
		v.Set(reflect.AppendSlice(reflect.MakeSlice(v.Type(), 0, v.Len()), v))
		for i := range v.Len() {
			deepCopyInPlace(v.Index(i), change)
		}
	case reflect.Map:
		copied := reflect.MakeMapWithSize(v.Type(), v.Len())
		for key, value := range v.Seq2() {
			item := reflect.New(value.Type()).Elem()
			item.Set(value)
			if item.Kind() == reflect.String {
				deepCopyInPlace(item, withKeyPrefix(key.String(), change))
			} else {
				deepCopyInPlace(item, change)
			}
			copied.SetMapIndex(key, item)
		}
		v.Set(copied)
	case reflect.Struct:
		for i := range v.NumField() {
			if v.Field(i).IsZero() {
				continue
			}
			if change == nil || v.Type().Field(i).Tag.Get("mask") == "-" {
				deepCopyInPlace(v.Field(i), nil)
			} else {
				deepCopyInPlace(v.Field(i), change)
			}
		}
		// Masking may have broken a JSON body's syntax. Such a body is kept as text.
		if body, is := v.Addr().Interface().(*Body); is && change != nil &&
			body.JSON != "" && !json.Valid([]byte(body.JSON)) {
			*body = Body{Text: body.JSON}
		}
	default:
	}
}

// withKeyPrefix makes change see a map's value as "name: value", since the name may be what marks it as a credential.
func withKeyPrefix(name string, change func(string) string) func(string) string {
	if change == nil {
		return nil
	}
	return func(value string) string {
		if changed, kept := strings.CutPrefix(change(name+": "+value), name+": "); kept {
			return changed
		}
		return change(value)
	}
}
