package settings

import (
	"encoding/binary"
	"fmt"
	"os"

	"golang.org/x/sys/windows"
)

func identify(f *os.File) (string, error) {
	var file windows.ByHandleFileInformation
	if err := windows.GetFileInformationByHandle(windows.Handle(f.Fd()), &file); err != nil {
		return "", err
	}
	basic := make([]byte, 40) // a FILE_BASIC_INFO, whose fourth word is the change time
	err := windows.GetFileInformationByHandleEx(windows.Handle(f.Fd()), windows.FileBasicInfo, &basic[0], uint32(len(basic)))
	return fmt.Sprint(file.VolumeSerialNumber, file.FileIndexHigh, file.FileIndexLow, binary.LittleEndian.Uint64(basic[24:])), err
}
