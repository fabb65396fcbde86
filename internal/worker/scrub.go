package worker

import "reflect"

// scrub passes every plain string under the pointer through safe. It works by
// reflection so that a field added to a record is masked by default; named
// string types and fields tagged mask:"-" are identifiers, and stay. It does
// not look into maps.
func scrub(pointer any, safe func(string) string) { scrubValue(reflect.ValueOf(pointer), safe) }

func scrubValue(v reflect.Value, safe func(string) string) {
	switch v.Kind() {
	case reflect.String:
		if raw := v.String(); raw != "" && v.Type() == reflect.TypeFor[string]() {
			if clean := safe(raw); clean != raw {
				v.SetString(clean)
			}
		}
	case reflect.Pointer:
		scrubValue(v.Elem(), safe)
	case reflect.Slice:
		for i := range v.Len() {
			scrubValue(v.Index(i), safe)
		}
	case reflect.Struct:
		for i := range v.NumField() {
			if field := v.Field(i); field.CanSet() && v.Type().Field(i).Tag.Get("mask") != "-" {
				scrubValue(field, safe)
			}
		}
	default:
	}
}
