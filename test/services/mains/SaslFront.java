import java.net.InetSocketAddress;
import java.net.Socket;
import java.util.Map;
import javax.security.sasl.AuthorizeCallback;
import javax.security.sasl.Sasl;
import org.apache.thrift.transport.*;

/** Relays to a plain Thrift port those who log in by Kerberos, on an open and an encrypted port. */
public class SaslFront {
  interface Task {
    void run() throws Exception;
  }

  public static void main(String[] arguments) throws Exception {
    int target = Integer.parseInt(arguments[0]);
    listen(Integer.parseInt(arguments[1]), "auth", target);
    listen(Integer.parseInt(arguments[2]), "auth-conf", target);
  }

  static void listen(int port, String protection, int target) throws Exception {
    TServerSocket listener = new TServerSocket(new InetSocketAddress("127.0.0.1", port));
    start(() -> {
      while (true) {
        TTransport client = new TSaslServerTransport(
            "GSSAPI", "hive", "127.0.0.1", Map.of(Sasl.QOP, protection),
            callbacks -> ((AuthorizeCallback) callbacks[0]).setAuthorized(true), listener.accept());
        start(() -> relay(client, target));
      }
    });
  }

  static void relay(TTransport client, int target) throws Exception {
    try (client; Socket server = new Socket("127.0.0.1", target)) {
      client.open();
      start(() -> {
        // Small frames, so that replies span several.
        byte[] reply = new byte[200];
        for (int count; (count = server.getInputStream().read(reply)) > 0; client.flush()) {
          client.write(reply, 0, count);
        }
      });
      for (byte[] request = new byte[8192]; ; ) {
        server.getOutputStream().write(request, 0, client.read(request, 0, request.length));
      }
    }
  }

  static void start(Task task) {
    new Thread(() -> {
      try {
        task.run();
      } catch (Exception ended) {
        System.out.println(ended);
      }
    }).start();
  }
}
