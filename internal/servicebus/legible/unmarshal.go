package legible

import goamqp "github.com/Azure/go-amqp"

// Unmarshal reads an encoded message as a client with [Dial] would, stand-ins included.
func Unmarshal(encoded []byte) (*goamqp.Message, error) {
	encoded, _ = rewriteMessage(encoded, false)
	if err := tryReading(encoded); err != nil {
		return nil, err
	}
	m := new(goamqp.Message)
	return m, m.UnmarshalBinary(encoded)
}
