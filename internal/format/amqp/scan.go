package amqp

// Kind is the type of an encoded value, as one bit so that a set of kinds is a Kind too.
type Kind uint16

// The kinds that a [Scanner] tells apart.
const (
	KindNull Kind = 1 << iota
	KindBool
	KindUbyte
	KindUint
	KindLong
	KindTimestamp
	KindBinary
	KindString
	KindSymbol
	KindOtherScalar // any other that Go has a type for
	KindList
	KindMap

	KindText   = KindString | KindSymbol
	KindScalar = KindOtherScalar<<1 - 1
)

var kinds = [256]Kind{
	codeNull: KindNull, codeTrue: KindBool, codeFalse: KindBool, codeBool: KindBool, codeUbyte: KindUbyte,
	codeUint0: KindUint, codeUint8: KindUint, codeUint: KindUint, codeLong8: KindLong, codeLong: KindLong, codeTimestamp: KindTimestamp,
	codeBinary8: KindBinary, codeBinary: KindBinary, codeString8: KindString, codeString: KindString, codeSymbol8: KindSymbol, codeSymbol: KindSymbol,
	codeUshort: KindOtherScalar, codeUlong0: KindOtherScalar, codeUlong8: KindOtherScalar, codeUlong: KindOtherScalar,
	codeByte: KindOtherScalar, codeShort: KindOtherScalar, codeInt8: KindOtherScalar, codeInt: KindOtherScalar,
	codeFloat: KindOtherScalar, codeDouble: KindOtherScalar, codeUUID: KindOtherScalar,
	codeList0: KindList, codeList8: KindList, codeList: KindList, codeMap8: KindMap, codeMap: KindMap,
}

// Scanner is the bytes that are left to look at. Unlike [Decode], it allocates nothing.
type Scanner []byte

// Token is one value that a Scanner has passed.
type Token struct {
	// Kind is 0 for a value that is cut short, is described, or has none of the kinds.
	Kind Kind
	// Content is the encoding after the format code and the length.
	Content []byte
	code    byte
}

// Descriptor passes a descriptor that is a small number, and returns it. It returns 0 if none is next.
func (s *Scanner) Descriptor() uint64 {
	b := *s
	if len(b) < 3 || b[0] != codeDescribed || b[1] != codeUlong8 {
		return 0
	}
	*s = b[3:]
	return uint64(b[2])
}

// Next passes one value.
func (s *Scanner) Next() Token {
	if len(*s) == 0 {
		return Token{}
	}
	code := (*s)[0]
	content, rest, err := cutContent(code, (*s)[1:])
	if *s = rest; err != nil {
		return Token{}
	}
	return Token{kinds[code], content, code}
}

// IsTrue reports whether t is the boolean true.
func (t Token) IsTrue() bool { return t.code == codeTrue || t.code == codeBool && t.Content[0] != 0 }

// Elements returns those of a list or a map, and how many it claims to have. That is -1 if it does not say.
func (t Token) Elements() (elements Scanner, count int) {
	header, rest, err := cut(t.Content, widths[t.code>>4])
	if err != nil {
		return nil, -1
	}
	return rest, int(bigEndian(header))
}
