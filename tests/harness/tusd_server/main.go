// tusd's own handler, file store and locker, without the cloud back ends that take minutes to compile.
// Usage: tusd FOLDER. It prints the loopback port that it listens on.
package main

import (
	"fmt"
	"log"
	"net"
	"net/http"
	"os"

	"github.com/tus/tusd/v2/pkg/filelocker"
	"github.com/tus/tusd/v2/pkg/filestore"
	"github.com/tus/tusd/v2/pkg/handler"
)

func main() {
	composer := handler.NewStoreComposer()
	filestore.New(os.Args[1]).UseIn(composer)
	filelocker.New(os.Args[1]).UseIn(composer)
	tus, err := handler.NewHandler(handler.Config{BasePath: "/files/", StoreComposer: composer})
	if err != nil {
		log.Fatal(err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(listener.Addr().(*net.TCPAddr).Port)
	log.Fatal(http.Serve(listener, http.StripPrefix("/files/", tus)))
}
