import java.io.BufferedReader;
import java.io.InputStreamReader;
import weka.classifiers.Evaluation;
import weka.classifiers.meta.CostSensitiveClassifier;

/** Runs Weka once for each line of tab-separated options, since starting Java takes longer than a small fit. */
public class JRipBatch {
    public static void main(String[] arguments) throws Exception {
        BufferedReader lines = new BufferedReader(new InputStreamReader(System.in));
        for (String line = lines.readLine(); line != null; line = lines.readLine()) {
            System.out.println(Evaluation.evaluateModel(new CostSensitiveClassifier(), line.split("\t")));
            System.out.println("END OF RUN");
        }
    }
}
