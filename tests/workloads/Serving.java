/** Says "ready" once its one method is hot, and runs that until it reads a line. */
public class Serving {
    static volatile int sink;

    static int price(int count) {
        int sum = 0;
        for (int i = 0; i < count; i++) sum = sum * 31 + i;
        return sum;
    }

    public static void main(String[] arguments) throws Exception {
        for (int i = 0; i < 100; i++) sink += price(1000000);
        System.out.println("ready");
        while (System.in.available() == 0) sink += price(1000000);
        System.out.println("done");
    }
}
