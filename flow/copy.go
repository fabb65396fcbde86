package flow

import (
	"encoding/json"
	"reflect"
	"strings"
)

// Clone returns a copy that shares no memory with f.
func (f Flow) Clone() Flow { return clone(f) }

// Equal reports whether two flows say the same. An empty list is as good as none.
func (f Flow) Equal(other Flow) bool {
	return len(f.Steps) == len(other.Steps) && jsonText(f) == jsonText(other)
}

// Masked returns a copy with every text, but no id, passed through mask.
func (f Flow) Masked(mask func(string) string) Flow { return rewritten(f, mask) }

func clone[T any](value T) T { return rewritten(value, nil) }

// rewritten returns a deep copy with each text passed through change, if that is set.
// Fields tagged mask:"-" are ids, and stay.
func rewritten[T any](value T, change func(string) string) T {
	detach(reflect.ValueOf(&value).Elem(), change)
	return value
}

// detach replaces all that v points to with copies.
func detach(v reflect.Value, change func(string) string) {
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
		detach(copied.Elem(), change)
		v.Set(copied)
	case reflect.Slice:
		v.Set(reflect.AppendSlice(reflect.MakeSlice(v.Type(), 0, v.Len()), v))
		for i := range v.Len() {
			detach(v.Index(i), change)
		}
	case reflect.Map:
		copied := reflect.MakeMapWithSize(v.Type(), v.Len())
		for key, value := range v.Seq2() {
			item := reflect.New(value.Type()).Elem()
			item.Set(value)
			if item.Kind() == reflect.String {
				detach(item, withName(key.String(), change))
			} else {
				detach(item, change)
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
				detach(v.Field(i), nil)
			} else {
				detach(v.Field(i), change)
			}
		}
		if body, is := v.Addr().Interface().(*Body); is && change != nil && body.JSON != "" && !json.Valid([]byte(body.JSON)) {
			*body = Body{Text: body.JSON}
		}
	default:
	}
}

// withName lets change see a value after its name, since the name may be what marks it as a credential.
func withName(name string, change func(string) string) func(string) string {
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
