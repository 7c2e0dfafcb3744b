package useragent

import (
	"bytes"
	"strings"
)

// isPlainByte is false for each byte that can end a name or a version. Most are decided by one comparison.
func isPlainByte(c byte) bool {
	const delimiterMask uint64 = 1<<' ' | 1<<'(' | 1<<')' | 1<<'/' | 1<<':' | 1<<';'
	return c > ']' || delimiterMask>>c&1 == 0 && c != '[' && c != ']'
}

// scanTokens adds each product, such as "Chrome/140.0", and each part of a comment, such as "Android 15". It stops at a URL.
func (s *tokenSummary) scanTokens(header string) {
	var nameBuffer, versionBuffer [maxHeaderBytes]byte
	for i := 0; i < len(header); i++ {
		name, version, hasSlash := nameBuffer[:0], versionBuffer[:0], false
	scanName:
		for ; i < len(header); i++ {
			switch c := header[i]; {
			case isPlainByte(c) || c == ' ':
				name = append(name, c)
			case c == ':':
				name = appendColon(name, header[i+1:])
			case c != '/':
				break scanName
			case strings.HasPrefix(header[i:], "//") && bytes.HasSuffix(name, []byte(":")):
				return
			case isIgnoredName(name):
				name = name[:0]
			default:
				hasSlash, i = true, i+1
				break scanName
			}
		}
		for ; hasSlash && i < len(header); i++ {
			if c := header[i]; isPlainByte(c) || c == '/' {
				version = append(version, c)
				continue
			}
			if header[i] != ':' {
				break
			}
			name = appendColon(name, header[i+1:])
		}
		if len(name) == 0 || !s.needsToken(name, version) {
			continue
		}
		switch trimmedName := trimSpace(name); {
		case isIgnoredName(trimmedName):
		case len(version) == 0:
			s.addToken(splitPlatformVersion(trimmedName))
		default:
			s.addToken(trimmedName, trimSpace(version))
		}
	}
}

// appendColon keeps the colon of a URL, and reads any other as a space, unless rest starts with one.
func appendColon(name []byte, rest string) []byte {
	if n := len(name); n >= 4 && name[n-1] == 'p' && string(name[n-4:]) == "http" || n >= 5 && name[n-1] == 's' && string(name[n-5:]) == "https" {
		return append(name, ':')
	}
	if rest != "" && rest[0] != ' ' {
		return append(name, ' ')
	}
	return name
}

// trimSpace is bytes.TrimSpace with a fast path for text that starts and ends with visible ASCII.
func trimSpace(text []byte) []byte {
	if len(text) == 0 || int8(text[0]) > ' ' && int8(text[len(text)-1]) > ' ' {
		return text
	}
	return bytes.TrimSpace(text)
}

func isIgnoredName(name []byte) bool {
	switch string(name) {
	case "Mozilla", "KHTML, like Gecko", "compatible", "Browser", "U", "WOW64", "en", "en-us", "en-gb", "ru-ru":
		return true
	}
	return false
}

// splitPlatformVersion splits the few tokens whose version follows a space, and returns any other whole.
func splitPlatformVersion(token []byte) (name, version []byte) {
	// The version follows the last space, which cannot be further right than that of the longest name.
	index := bytes.LastIndexByte(token[:min(len(token), len("Windows Phone OS "))], ' ')
	if index >= len("MSIE") && bytes.IndexByte(token[index+1:], ' ') < 0 {
		switch string(token[:index]) {
		case "Android", "Linux", "MSIE", "OpenHarmony", "Windows NT", "Windows Phone OS":
			return token[:index], token[index+1:]
		case "CrOS x86_64", "CrOS aarch64", "CrOS armv7l":
			return token[:len("CrOS")], token[index+1:]
		}
	}
	return token, nil
}
