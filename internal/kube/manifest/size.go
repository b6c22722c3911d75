package manifest

// These are about what Go needs for a value in an interface, and for a small map.
const slotSize, mapSize = 16, 320

// SizeOf estimates the memory that a value decoded from JSON takes. That can be a hundred times its text.
func SizeOf(value any) int64 {
	total := int64(slotSize)
	switch value := value.(type) {
	case string:
		total += int64(len(value))
	case []any:
		for _, item := range value {
			total += SizeOf(item)
		}
	case map[string]any:
		total += mapSize
		for key, field := range value {
			total += int64(len(key)) + SizeOf(field)
		}
	}
	return total
}

// Share replaces each part of o that an earlier version has too by that version's own, so that
// many versions of an object take little more memory than one. It returns the size of the
// rest. Neither object may be changed afterwards. earlier may be nil.
func Share(o, earlier *Object) int64 {
	if earlier == nil {
		return SizeOf(o.Object)
	}
	size, same := share(o.Object, earlier.Object)
	if same {
		o.Object = earlier.Object
		return slotSize
	}
	return size
}

// share returns the size of what value does not share with earlier, unless the two are the same.
func share(value, earlier any) (size int64, same bool) {
	switch value := value.(type) {
	case map[string]any:
		before, isMap := earlier.(map[string]any)
		size, same = slotSize+mapSize, isMap && len(before) == len(value)
		for key, field := range value {
			old, present := before[key]
			own, equal := share(field, old)
			if equal {
				value[key], own = old, slotSize
			}
			size += int64(len(key)) + own
			same = same && equal && present
		}
		return size, same
	case []any:
		before, isList := earlier.([]any)
		size, same = slotSize, isList && len(before) == len(value)
		for i, item := range value {
			var old any
			if i < len(before) {
				old = before[i]
			}
			own, equal := share(item, old)
			if equal {
				value[i], own = old, slotSize
			}
			size += own
			same = same && equal
		}
		return size, same
	default:
		return SizeOf(value), value == earlier
	}
}
