package bundle

import "encoding/json"

// Reseal changes a bundle, and gives it the checksum of what it has become.
func Reseal(text []byte, signer Signer, change func(object map[string]any)) ([]byte, error) {
	object, err := parse(text)
	if err != nil {
		return nil, err
	}
	delete(object, "integrity")
	change(object)
	if text, err = json.Marshal(object); err != nil {
		return nil, err
	}
	if object, err = parse(text); err != nil {
		return nil, err
	}
	object["integrity"] = signer.vouch(appendCanonical(nil, object))
	return json.Marshal(object)
}
