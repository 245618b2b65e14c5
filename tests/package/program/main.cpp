// A program outside the project. Usage: program FOLDER URL
#include <outbox/command_socket.h>
#include <outbox/curl_transport.h>
#include <outbox/queue.h>

#include <iostream>

int main(int /*argc*/, char** argv) try {
  outbox::Queue queue({.directory = argv[1]}, outbox::curlTransport());
  const outbox::CommandSocket commands(queue, argv[1]);
  const std::string id = queue.enqueue({.url = argv[2], .data = outbox::JsonText::parse(R"({"text": "hi"})")}).get();
  const outbox::Result result = queue.wait(id).get();
  if (result.response) std::cout << result.response->body;
  queue.acknowledge({result.eventId}).get();
} catch (const outbox::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
