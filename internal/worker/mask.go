package worker

import "reflect"

// maskStrings passes every plain string under the pointer through safe. It uses reflection, so that a field added to a
// record is masked by default. Named string types and fields tagged mask:"-" are identifiers, and are left alone. It
// does not look into maps.
func maskStrings(pointer any, safe func(string) string) { maskValue(reflect.ValueOf(pointer), safe) }

func maskValue(v reflect.Value, safe func(string) string) {
	switch v.Kind() {
	case reflect.String:
		if raw := v.String(); raw != "" && v.Type() == reflect.TypeFor[string]() {
			if clean := safe(raw); clean != raw {
				v.SetString(clean)
			}
		}
	case reflect.Pointer:
		maskValue(v.Elem(), safe)
	case reflect.Slice:
		for i := range v.Len() {
			maskValue(v.Index(i), safe)
		}
	case reflect.Struct:
		for i := range v.NumField() {
			if field := v.Field(i); field.CanSet() && v.Type().Field(i).Tag.Get("mask") != "-" {
				maskValue(field, safe)
			}
		}
	default:
	}
}
