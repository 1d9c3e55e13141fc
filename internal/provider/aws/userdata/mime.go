package userdata

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"maps"
	"mime"
	"net/textproto"
	"slices"
	"strings"
)

const (
	typeShell       = `text/x-shellscript; charset="us-ascii"`
	typeCloudConfig = "text/cloud-config"
	typeBoothook    = "text/cloud-boothook"
	typeNodeConfig  = "application/node.eks.aws"
)

// part is one part of a MIME archive.
type part struct {
	header textproto.MIMEHeader
	body   string
}

func newPart(contentType, body string) part {
	return part{header: textproto.MIMEHeader{"Content-Type": {contentType}}, body: body}
}

// userParts splits the user's text if it is a MIME archive, and otherwise makes one part of it.
func userParts(text string) ([]part, error) {
	trimmed := strings.TrimSpace(text)
	lower := strings.ToLower(trimmed)
	switch {
	case trimmed == "":
		return nil, nil
	case strings.HasPrefix(lower, "mime-version:"), strings.HasPrefix(lower, "content-type:"):
		return splitMIME(trimmed)
	case strings.HasPrefix(trimmed, "#cloud-config"):
		return []part{newPart(typeCloudConfig, trimmed)}, nil
	case strings.HasPrefix(trimmed, "#cloud-boothook"):
		return []part{newPart(typeBoothook, trimmed)}, nil
	case !strings.HasPrefix(trimmed, "#!") && nodeConfigPattern.MatchString(text):
		return []part{newPart(typeNodeConfig, text)}, nil
	default:
		return []part{newPart(typeShell, trimmed)}, nil
	}
}

// splitMIME is as forgiving as cloud-init, and more so than mime/multipart: the closing boundary may be missing.
func splitMIME(text string) ([]part, error) {
	archive, err := readPart(text)
	if err != nil {
		return nil, err
	}
	mediaType, params, err := mime.ParseMediaType(archive.header.Get("Content-Type"))
	if err != nil || !strings.HasPrefix(mediaType, "multipart/") || params["boundary"] == "" {
		return nil, errors.New(`a MIME archive needs the header Content-Type: multipart/mixed; boundary="..."`)
	}
	delimiter := "--" + params["boundary"]
	var sections [][]string
	for line := range strings.SplitSeq(archive.body, "\n") {
		bare := strings.TrimRight(line, " \t")
		if bare == delimiter+"--" {
			break
		}
		if bare == delimiter {
			sections = append(sections, nil)
		} else if last := len(sections) - 1; last >= 0 {
			sections[last] = append(sections[last], line)
		}
	}
	if len(sections) == 0 && !strings.Contains(archive.body, delimiter+"--") {
		return nil, fmt.Errorf("no line of the MIME archive is its boundary, %s", delimiter)
	}
	var parts []part
	for i, lines := range sections {
		section := strings.Join(lines, "\n")
		if strings.TrimSpace(section) == "" {
			continue
		}
		p, err := readPart(section)
		if err != nil {
			return nil, fmt.Errorf("MIME part %d: %w", i+1, err)
		}
		parts = append(parts, p)
	}
	return parts, nil
}

func readPart(text string) (part, error) {
	reader := bufio.NewReader(strings.NewReader(text))
	header, err := textproto.NewReader(reader).ReadMIMEHeader()
	if err != nil && !errors.Is(err, io.EOF) {
		// The reader's own error quotes the line, which may hold a secret.
		return part{}, errors.New("the MIME headers are malformed, or no blank line follows them")
	}
	body, err := io.ReadAll(reader)
	return part{header: header, body: string(body)}, err
}

// joinMIME writes an archive, with a boundary that occurs in none of the parts.
func joinMIME(parts []part) string {
	boundary := "//"
	for n := 0; slices.ContainsFunc(parts, func(p part) bool { return strings.Contains(p.body, "--"+boundary) }); n++ {
		boundary = fmt.Sprintf("//%d", n)
	}
	var b strings.Builder
	fmt.Fprintf(&b, "MIME-Version: 1.0\nContent-Type: multipart/mixed; boundary=%q\n\n", boundary)
	for _, p := range parts {
		fmt.Fprintf(&b, "--%s\n", boundary)
		for _, key := range slices.Sorted(maps.Keys(p.header)) {
			if strings.HasPrefix(key, "Content-") || key == "Merge-Type" || key == "X-Merge-Type" {
				fmt.Fprintf(&b, "%s: %s\n", key, p.header.Get(key))
			}
		}
		fmt.Fprintf(&b, "\n%s\n\n", strings.TrimRight(p.body, "\n"))
	}
	fmt.Fprintf(&b, "--%s--\n", boundary)
	return b.String()
}
