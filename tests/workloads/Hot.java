/** Spends its time in one compiled method. */
public class Hot {
    static int hotLoop(int count) {
        int sum = 0;
        for (int i = 0; i < count; i++) sum = sum * 31 + i;
        return sum;
    }

    public static void main(String[] arguments) {
        int total = 0;
        for (int i = 0; i < 600; i++) total += hotLoop(1000000);
        System.out.println(total);
    }
}
