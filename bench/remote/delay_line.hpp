#pragma once

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include <chrono>
#include <system_error>
#include <thread>
#include <vector>

namespace preheat::bench {

/// Relays connections to a port on loopback for the rest of the program, and holds back whatever
/// a client sends. Gives the port to connect to.
inline int start_delay_line(int server_port, std::chrono::milliseconds delay) {
  static constexpr auto checked = [](int result) {
    if (result == -1) throw std::system_error(errno, std::generic_category());
    return result;
  };
  static constexpr auto relay = [](int from, int to, std::chrono::milliseconds pause) {
    const int on = 1;
    setsockopt(to, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    std::vector<char> buffer(1 << 20);
    for (ssize_t size = 0; (size = read(from, buffer.data(), buffer.size())) > 0;) {
      std::this_thread::sleep_for(pause);
      send(to, buffer.data(), size, MSG_NOSIGNAL);
    }
    shutdown(to, SHUT_WR);
  };

  sockaddr_in address{AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {}};
  socklen_t size = sizeof address;
  const int listener = checked(socket(AF_INET, SOCK_STREAM, 0));
  checked(bind(listener, reinterpret_cast<sockaddr*>(&address), size));
  checked(getsockname(listener, reinterpret_cast<sockaddr*>(&address), &size));
  checked(listen(listener, SOMAXCONN));
  const int port = ntohs(address.sin_port);

  address.sin_port = htons(static_cast<std::uint16_t>(server_port));
  std::thread([=] {
    while (true) {
      const int client = checked(accept(listener, nullptr, nullptr));
      const int server = checked(socket(AF_INET, SOCK_STREAM, 0));
      checked(connect(server, reinterpret_cast<const sockaddr*>(&address), size));
      std::thread(relay, client, server, delay).detach();
      std::thread(relay, server, client, std::chrono::milliseconds(0)).detach();
    }
  }).detach();
  return port;
}

}  // namespace preheat::bench
